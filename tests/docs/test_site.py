"""The built manual, and its conformance statement against what goes over the wire."""

import html
import itertools
import re

import pytest
from pydicom.uid import UID, ImplicitVRLittleEndian, UID_dictionary
from pynetdicom import AE, build_context, evt

from tests.support.needs import ROOT
from tests.support.scripted import ScriptedPacs
from tests.support.service import Service, dicom, thermogram
from thermo_pacs.dicom import worklist
from thermo_pacs.dicom.association import Peer
from thermo_pacs.model.errors import PeerError
from thermo_pacs.service import actions
from thermo_pacs.service.destinations import transport_for

MAX_CONTEXTS = 128


def rows(page):
    cells = (re.findall(r"<td>(.*?)</td>", row, re.DOTALL) for row in page.split("<tr>"))
    return [[html.unescape(re.sub("<[^>]*>", "", cell)) for cell in row] for row in cells if row]


def test_no_page_loads_anything_from_another_host(built):
    loads = r"""(?:<(?:link|script|img|iframe)\b[^>]*\b(?:src|href)=|url\(|@import )["']?([^"')\s>]+)"""
    files = [*built.rglob("*.html"), *built.rglob("*.css")]
    addresses = {address for file in files for address in re.findall(loads, file.read_text(encoding="utf-8"))}
    assert "images/architecture.svg" in addresses
    assert [address for address in addresses if re.match("(https?:)?//", address)] == []


@pytest.mark.parametrize(("page", "one"), [("configuration", "allowed_hosts"), ("commands", "--mirrored")])
def test_each_key_and_option_of_the_generated_reference_has_a_meaning(built, page, one):
    found = rows((built / f"reference/{page}.html").read_text(encoding="utf-8"))
    assert one in [row[0] for row in found]
    assert [row[0] for row in found if not re.match(r"[^(]", row[-1].strip())] == []


def test_each_page_that_the_code_and_the_configs_name_exists():
    folders = ("thermo_pacs", "benchmarks", "config", "docker", "scripts")
    files = (file for folder in folders for file in (ROOT / folder).rglob("*") if file.is_file())
    named = {
        name.decode()
        for file in files
        if file.suffix != ".pyc"
        for name in re.findall(rb"(?<![\w/])docs/(?!README)[\w/-]+\.md", file.read_bytes())
    }
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


@pytest.fixture(scope="module")
def statement(built):
    return (built / "reference/dicom-conformance.html").read_text(encoding="utf-8")


def listed(statement, anchor):
    """The UIDs in the tables under a heading, each of which must stand beside its name."""
    uids = []
    for row in rows(re.search(rf'id="{anchor}".*?(?=<h\d|<footer)', statement, re.DOTALL)[0]):
        ((name, uid),) = (pair for pair in itertools.pairwise(row) if pair[1].startswith("1.2."))
        assert UID(uid).name == name
        uids.append(uid)
    return uids


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The service, and a PACS that notes the contexts of each association."""
    with (
        ScriptedPacs() as pacs,
        Service(tmp_path_factory.mktemp("service"), destinations={"pacs": dicom(pacs)}) as ours,
    ):
        proposals = []
        pacs._server.bind(evt.EVT_REQUESTED, lambda event: proposals.append(event.assoc.requestor.primitive))
        yield ours, pacs, proposals


def negotiate(service, contexts):
    association = AE().associate("127.0.0.1", service.port, contexts)
    association.release()
    return association


def known(kind):
    return [uid for uid, entry in UID_dictionary.items() if entry[1] == kind]


def test_the_listener_accepts_the_sop_classes_of_the_statement_and_no_others(site, statement):
    stated = listed(statement, "accepted-sop-classes")
    offered = [build_context(uid, ImplicitVRLittleEndian) for uid in {*known("SOP Class"), *stated, "2.25.1"}]
    batches = (offered[start : start + MAX_CONTEXTS] for start in range(0, len(offered), MAX_CONTEXTS))
    associations = [negotiate(site[0], batch) for batch in batches]
    assert {each.abstract_syntax for one in associations for each in one.accepted_contexts} == set(stated)
    assert_identified(associations[0].acceptor.primitive, statement)


def test_the_listener_prefers_the_transfer_syntaxes_of_the_statement_in_their_order(site, statement):
    stated, sop_class = listed(statement, "accepted-transfer-syntaxes"), listed(statement, "proposed-for-storage")[0]
    unstated = [uid for uid in known("Transfer Syntax") if uid not in stated]
    taken = []
    for first in range(len(stated) + 1):
        association = negotiate(site[0], [build_context(sop_class, [*unstated, *reversed(stated[first:])])])
        taken += [context.transfer_syntax[0] for context in association.accepted_contexts]
    assert taken == stated


def test_the_service_proposes_the_contexts_of_the_statement(site, statement):
    service, pacs, proposals = site
    *sop_classes, explicit, implicit = listed(statement, "proposed-for-storage")
    stated = {(sop_class, syntax) for sop_class in sop_classes for syntax in (explicit, implicit)}

    def proposed():
        requests, proposals[:] = proposals[:], []
        for request in requests:
            assert_identified(request, statement)
        contexts = (context for request in requests for context in request.presentation_context_definition_list)
        return {(context.abstract_syntax, *context.transfer_syntax) for context in contexts}

    job = service.process(source := thermogram())
    actions.withdraw(service.store, job["id"], "test")
    service.settled(source)
    assert proposed() == stated
    assert transport_for(service.store.config, "pacs").check()
    assert proposed() == stated
    with pytest.raises(PeerError, match="offers no Modality Worklist"):
        worklist.look_up(Peer(pacs.ae_title, "127.0.0.1", pacs.dicom_port), "A1")
    assert proposed() == {tuple(listed(statement, "proposed-for-the-worklist"))}


def assert_identified(primitive, statement):
    names = [getattr(item, "implementation_version_name", None) for item in primitive.user_information]
    for fact in (primitive.implementation_class_uid, primitive.application_context_name, *filter(None, names)):
        assert f"<code>{fact}</code>" in statement
    assert f"{primitive.maximum_length_received:,} bytes" in statement
