"""Order, search and paging, in both databases."""

import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.console import crowd
from tests.support.postgres import Postgres
from thermo_pacs.model.findings import Asymmetry, Findings
from thermo_pacs.service.config import Config
from thermo_pacs.service.store import catalogue
from thermo_pacs.service.store.database import Store

FINDINGS = {flag: Findings(status="analysed", asymmetry=Asymmetry(flag=flag)) for flag in (True, False, None)}
NAMES = ["Phantom^Phil", "da Phäntom-Dummy^Ana^Maria", "Dummy^O'Test", "Fantomu^Ashi=幻影^足", ""]


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def store(request, tmp_path_factory):
    def made(**settings):
        store = Store(Config(data_dir=tmp_path_factory.mktemp("store"), **settings))
        store.upgrade()
        yield store
        store.engine.dispose()

    if request.param == "sqlite":
        yield from made()
    else:
        with Postgres() as server:
            yield from made(database_url=server.url())


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.sampled_from(NAMES), st.integers(0, 3), st.sampled_from(list(FINDINGS))), max_size=12),
    st.sampled_from(["", "ph"]),
    st.booleans(),
    st.integers(1, 4),
)
def test_pages_hold_each_match_once_in_order_forwards_and_back(store, exams, text, flagged_first, size):
    with store.reading() as db:  # never committed
        crowd.put(db, ((crowd.exam(n, name, "", hours), FINDINGS[flag]) for n, (name, hours, flag) in enumerate(exams)))
        pages = [catalogue.page(db, text, flagged_first, size)]
        while pages[-1].has_next:
            pages.append(catalogue.page(db, text, flagged_first, size, pages[-1].job_ids[-1]))
        back = [catalogue.page(db, text, flagged_first, size, page.job_ids[0], True) for page in pages[1:]]
    by_name = {NAMES[1]: 0, NAMES[0]: 1} if text else dict.fromkeys(NAMES, 0)
    expected = sorted(
        (flagged_first and not flag, by_name[name], -hours, job_id)
        for job_id, (name, hours, flag) in enumerate(exams, 1)
        if name in by_name
    )
    assert [job_id for page in pages for job_id in page.job_ids] == [key[-1] for key in expected]
    assert back == pages[:-1]


def test_an_exam_is_found_as_people_type_it(store):
    with store.reading() as db:
        exams = (crowd.exam(number, name, f"ID-{'1' * number}", 0) for number, name in enumerate(NAMES, 1))
        crowd.put(db, ((exam, FINDINGS[False]) for exam in exams))
        for text, job_ids in {
            "PHANTOM": [2, 1],
            "phil phantom": [1],
            "Phäntom, Ph": [1],
            "ana da phantom": [2],
            "dummy, o’test": [3],
            "幻影": [4],
            "id-11": [2],
            "id": [1, 2, 3, 4, 5],
            " a5 ": [5],
            "%": [],
            "hantom": [],
        }.items():
            assert catalogue.page(db, text, True, 10).job_ids == job_ids, text


def test_a_service_without_a_console_loads_none_of_it():
    program = (
        "import sys; from thermo_pacs.service import config, node; from thermo_pacs.service.web import app;"
        "app.create_app(app.Store(config.Config(data_dir='.', http={})));"
        "print([name for name in sys.modules if name.startswith(('thermo_pacs.service.console', 'argon2', 'jinja2'))])"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"
