from dataclasses import replace

from tests.stored.contents import KEPT, copy_of_site
from wardwatch.learning.model import load_model
from wardwatch.site.folder import Site
from wardwatch.site.lessons import load_lessons
from wardwatch.site.model_log import note_learning, note_verdicts
from wardwatch.store.model_history import load_versions


def test_the_model_is_noted_when_it_is_learned_and_when_its_verdicts_differ(tmp_path):
    site = Site(copy_of_site(KEPT / "store-0001-baseline-1", tmp_path))
    model, taught = load_model(site.learned().model_path), load_lessons(site)
    untaught = replace(taught, samples=[])
    note_learning(site, model, 7.1)
    for lessons in (untaught, taught, taught, untaught):
        note_verdicts(site, model, lessons)
    with site.reading() as connection:
        versions = load_versions(connection, site.network)
    assert [(one.cause, one.threshold) for one in versions] == [("learned", 7.1), *[("verdicts", None)] * 2]
    assert all({"name", "vote", "weight"} <= one.members[0].keys() for one in versions)
