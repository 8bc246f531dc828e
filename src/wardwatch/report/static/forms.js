// Sends forms in the background, so that a refusal is told beside the form and nothing typed is lost.

const post = (form) => fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });

// After logging in again in another tab, the page holds the token of the session before.
async function renewToken(form) {
  const page = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  form.elements.csrf.value = page.querySelector("[name=csrf]")?.value;
}

async function causeOf(response) {
  if (response.status === 401) return "Your session has ended. Log in again in another tab, then try once more here";
  const { detail } = await response.json().catch(() => ({ detail: `The console answered ${response.status}` }));
  return typeof detail === "string" ? detail : `${detail[0].loc.at(-1)}: ${detail[0].msg}`;
}

async function send(form) {
  let response = await post(form);
  if (response.status === 403) {
    await renewToken(form);
    response = await post(form);
  }
  if (!response.ok) return causeOf(response);
  location.assign(response.url);
}

function tell(form, cause) {
  const textContent = cause.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");
  const banner = Object.assign(document.createElement("p"), { className: "banner bad", role: "alert", textContent });
  form.querySelector("button").before(banner);
}

// A second press while the first is on its way would record the decision twice.
const sending = new Set();
addEventListener("pageshow", () => sending.clear());

document.querySelector("main").addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  form.querySelector("[role=alert]")?.remove();
  const cause = await send(form).catch(() => "The console cannot be reached. Try again shortly");
  if (!cause) return;
  sending.delete(form);
  tell(form, cause);
});
