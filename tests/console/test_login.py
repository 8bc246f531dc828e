from tests.console.clients import log_in, visitor


def test_a_password_opens_a_session(app, analyst):
    client = visitor(app)
    assert client.get("/api/openapi.json").status_code == 401
    assert log_in(client, " Analyst ").status_code == 303
    assert client.get("/api/openapi.json").status_code == 200
    assert analyst.post("/logout").status_code == 303
    assert analyst.get("/api/openapi.json").status_code == 401
