"""Destinations that are down, slow, silent or choosy."""

import json
import time
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import parse_qs

import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from joserfc import jwt
from joserfc.jwk import RSAKey
from pydicom.uid import ImplicitVRLittleEndian, RLELossless

from tests.support.certificates import pem
from tests.support.processes import wait_for
from tests.support.scripted import ScriptedEhr, ScriptedMllp, ScriptedPacs, in_turn, kinds, silent, stalling_at
from tests.support.service import Service, as_file, dicom, fhir, progress, reasons, thermogram
from thermo_pacs.dicom.association import is_open
from thermo_pacs.service import actions
from thermo_pacs.service.config import Config
from thermo_pacs.service.config.destinations import Kind
from thermo_pacs.service.destinations import transport_for
from thermo_pacs.service.destinations.parcel import Parcel

IN_ORDER = ["source", "seg", "sr", "summary", "pdf"]
KEY = rsa.generate_private_key(65537, 2048)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ExitStack() as stack:
        peers = SimpleNamespace(
            pacs=ScriptedPacs(),
            choosy=ScriptedPacs(refuses=["seg"], syntaxes=[ImplicitVRLittleEndian]),
            ehr=ScriptedEhr(),
            engine=ScriptedMllp(),
        )
        for peer in vars(peers).values():
            stack.enter_context(peer)
        peers.away = ScriptedPacs()
        stack.callback(peers.away.stop)
        oauth = {"token_url": f"{peers.ehr.url}/token", "client_id": "thermo"}
        destinations = {
            "pacs": dicom(peers.pacs),
            "choosy": dicom(peers.choosy),
            "reports": dicom(peers.pacs, results=["sr", "pdf"]),
            "away": dicom(peers.away, timeout_s=2),
            "ehr": fhir(peers.ehr),
            "bearer": fhir(peers.ehr, auth={"type": "bearer", "token_env": "SECRET"}),
            "oauth2": fhir(peers.ehr, auth={"type": "oauth2", **oauth, "client_secret_env": "SECRET"}),
            "smart": fhir(peers.ehr, auth={"type": "smart", **oauth, "private_key_file": "key.pem", "key_id": "k1"}),
            "web": {"type": "dicomweb", "url": peers.ehr.url, "results": "sr", "max_retry_s": 0.3},
            "engine": peers.engine.destination(),
        }
        folder = tmp_path_factory.mktemp("service")
        (folder / "key.pem").write_bytes(pem(KEY))
        routes = [{"called_ae": name, "destinations": name} for name in destinations]
        routes.append({"called_ae": "both", "destinations": ["away", "pacs"]})
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SECRET", "s3cret")
            peers.service = stack.enter_context(Service(folder, destinations=destinations, routes=routes))
            yield peers


@pytest.fixture(autouse=True)
def _behave(site):
    site.pacs.script, site.ehr.script = in_turn(), in_turn()
    site.away.stop()
    site.ehr.calls.clear()


def deliver(site, to, source=None):
    source = source or thermogram()
    return source, site.service.process(source, ae_title=to)


def attempts(job):
    return {row["kind"]: row["attempts"] for row in job["deliveries"]}


def test_the_source_goes_first_and_only_the_chosen_kinds_go(site):
    for to, expected in (("pacs", IN_ORDER), ("reports", ["sr", "pdf"])):
        source, _ = deliver(site, to)
        assert kinds(site.pacs.study(source)) == expected


def test_on_an_idle_node_the_source_does_not_wait_for_its_analysis(site):
    with site.service.store.reading() as db:
        wait_for(lambda: not db.exec_driver_sql("SELECT 1 FROM workflow_status WHERE status != 'SUCCESS'").first())
    (worker,) = site.service.workers()
    worker.suspend()
    try:
        site.service.send(source := thermogram(), ae_title="pacs")
        job = site.service.wait(source, lambda job: progress(job, "pacs") == {"source": "sent"})
    finally:
        worker.resume()
    assert job["status"] == "queued"
    assert site.service.settled(source)["status"] == "done"
    assert kinds(site.pacs.study(source)) == IN_ORDER


def test_an_association_is_reused_replaced_once_the_archive_ends_it_and_released_when_idle(tmp_path):
    with ScriptedPacs() as pacs:
        used = []
        pacs.script = lambda _, event: used.append(event.assoc)
        transport = transport_for(Config(data_dir=tmp_path, destinations={"pacs": dicom(pacs)}), "pacs")
        parcel = Parcel(Kind.SOURCE, "", 0, {"source.dcm": as_file(thermogram())})
        transport.send(parcel)
        transport.send(parcel)
        used[0].abort()
        wait_for(lambda: not is_open(transport._association))
        transport.send(parcel)
        assert used[0] is used[1] is not used[2]
        wait_for(lambda: transport.tidy() or used[2].is_released)


def test_no_result_goes_until_a_full_archive_has_taken_the_source(site):
    site.pacs.script = in_turn(0xA700, 0xA700)
    source, job = deliver(site, "pacs")
    assert (job["status"], attempts(job)["source"], kinds(site.pacs.study(source))) == ("done", 3, IN_ORDER)


def test_a_link_that_drops_mid_transfer_is_not_sent_and_blocks_no_other_kind(site):
    site.pacs.script = lambda kind, event: (event.assoc.dul.socket.close() or 0) if kind == "seg" else None
    site.service.send(source := thermogram(), ae_title="pacs")
    job = site.service.wait(source, lambda job: progress(job, "pacs").get("pdf") == "sent")
    assert (job["status"], progress(job, "pacs")["seg"]) == ("sending", "pending")
    assert "dropped the link" in reasons(job)
    site.pacs.script = in_turn()
    assert site.service.settled(source)["status"] == "done"
    assert sorted(kinds(site.pacs.study(source))) == sorted(IN_ORDER)


def test_a_refused_kind_fails_alone_and_is_not_tried_again(site):
    site.pacs.script = lambda kind, _: 0xA900 if kind == "sr" else None
    _, job = deliver(site, "pacs")
    assert progress(job, "pacs") == dict.fromkeys(IN_ORDER, "sent") | {"sr": "failed"}
    assert (job["status"], attempts(job)["sr"]) == ("failed", 1)
    assert "0xA900" in reasons(job)


def test_no_mask_goes_where_its_image_was_refused(site):
    site.pacs.script = in_turn(0xC000)
    source, job = deliver(site, "pacs")
    assert progress(job, "pacs") == dict.fromkeys(IN_ORDER, "sent") | {"source": "failed", "seg": "held"}
    actions.retry(site.service.store, job["id"], "test")
    assert site.service.settled(source)["status"] == "done"


def test_an_archive_without_seg_or_compression_gets_all_the_rest(site):
    source = thermogram()
    pixels = source.PixelData
    source.compress(RLELossless, generate_instance_uid=False)
    _, job = deliver(site, "choosy", source)
    assert progress(job, "choosy") == dict.fromkeys(IN_ORDER, "sent") | {"seg": "failed"}
    assert site.choosy.study(source)[0].PixelData == pixels


def test_a_destination_that_is_down_and_then_silent_delays_no_other_and_catches_up(site):
    service, sources = site.service, [thermogram() for _ in range(3)]
    service.send(*sources, ae_title="both")
    service.wait(sources[0], lambda job: "Cannot connect" in reasons(job))
    with silent(site.away.dicom_port):
        wait_for(lambda: any("did not answer" in reasons(service.job(source)) for source in sources))
    for source in sources:
        job = service.wait(source, lambda job: progress(job, "pacs").get("pdf") == "sent")
        assert set(progress(job, "away").values()) == {"pending"}
    site.away.start()
    for source in sources:
        assert service.settled(source)["status"] == "done"
        assert set(kinds(site.away.study(source))) == set(IN_ORDER)


def test_a_slow_destination_delays_no_other_and_a_withdrawal_follows_what_was_on_its_way(site):
    site.pacs.script, entered, release = stalling_at("seg")
    site.service.send(slow := thermogram(), ae_title="pacs")
    assert entered.wait(120)
    assert deliver(site, "ehr")[1]["status"] == "done"
    job = site.service.job(slow)
    assert progress(job, "pacs")["seg"] == progress(job, "pacs")["pdf"] == "pending"
    actions.withdraw(site.service.store, job["id"], "test")
    release.set()
    site.service.settled(slow)
    assert kinds(site.pacs.study(slow)) == [*IN_ORDER, "withdrawal"]


def test_a_withdrawal_cancels_what_has_not_gone(site):
    site.service.send(source := thermogram(), ae_title="away")
    job = site.service.wait(source, lambda job: "Cannot connect" in reasons(job) and job["revision"] == 0)
    actions.withdraw(site.service.store, job["id"], "test")
    assert set(progress(site.service.settled(source), "away").values()) == {"cancelled"}


def on_post(*answers):
    script = in_turn(*answers)
    return lambda call: script() if call.method == "POST" else None


def test_retry_after_is_honoured(site):
    site.ehr.script = on_post((429, {}, {"Retry-After": "2"}))
    assert deliver(site, "ehr")[1]["status"] == "done"
    _, refused, next_call, _ = site.ehr.calls
    assert next_call.time >= refused.time + 2


def test_only_a_confirmed_transaction_counts_and_each_attempt_is_the_same(site):
    failed_entry = {
        "resourceType": "Bundle",
        "type": "transaction-response",
        "entry": [{"response": {"status": "500"}}],
    }
    site.ehr.script = on_post((503, {}), (0, None), (200, b"<html>Log in</html>"), (200, failed_entry))
    _, job = deliver(site, "ehr")
    assert (job["status"], attempts(job)) == ("done", {"fhir": 5})
    assert len({call.body for call in site.ehr.calls if call.method == "POST"}) == 1


@pytest.mark.parametrize(
    ("answer", "reason"),
    [((422, {"issue": "Unknown code"}), "Unknown code"), ((307, {}, {"Location": "/elsewhere"}), "redirect")],
)
def test_a_permanent_refusal_is_not_tried_again(site, answer, reason):
    site.ehr.script = on_post(answer)
    _, job = deliver(site, "ehr")
    assert (job["status"], attempts(job), len(site.ehr.calls)) == ("failed", {"fhir": 1}, 2)
    assert reason in reasons(job)


def test_a_server_that_ignores_the_search_gives_no_patient(site):
    someone = {"resourceType": "Patient", "id": "7", "birthDate": "1960-01-01", "identifier": [{"value": "other"}]}
    site.ehr.script = in_turn((200, {"resourceType": "Bundle", "entry": [{"resource": someone}]}))
    assert deliver(site, "ehr")[1]["status"] == "held"


def test_a_stow_answer_that_lists_a_failure_is_no_success(site):
    def failure(reason):
        return {"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [reason]}}]}}

    site.ehr.script = in_turn((202, failure(0xA700)), (200, b"", {"Content-Type": "text/html"}), (409, failure(0x0122)))
    _, job = deliver(site, "web")
    assert (job["status"], attempts(job)) == ("failed", {"sr": 3})
    assert "0x0122" in reasons(job)


def test_hl7_is_sent_only_on_a_positive_ack_for_that_message(site):
    answers = [None, "MSA|AA|another", "NTE|1", "MSA|AR|{}", "MSA|AA|{}", "MSA|AE|{}|Unknown patient"]
    site.engine.script = lambda control_id: (answer := answers.pop(0)) and answer.format(control_id)
    _, job = deliver(site, "engine")
    assert (job["status"], attempts(job)) == ("done", {"hl7": 5})
    assert len({message.split("|")[9] for message in site.engine.messages}) == 1
    _, job = deliver(site, "engine")
    assert job["status"] == "failed"
    assert "Unknown patient" in reasons(job)


def test_a_bearer_token_is_sent(site):
    deliver(site, "bearer")
    assert [call.headers["Authorization"] for call in site.ehr.calls] == ["Bearer s3cret"] * 2


def with_tokens(site, valid):
    """A token endpoint that counts up, before a server that takes only the token `valid`."""

    def script(call):
        if call.path == "/token":
            number = sum(each.path == "/token" for each in site.ehr.calls)
            return 200, {"access_token": f"t{number}", "token_type": "bearer", "expires_in": 300}
        return None if call.headers["Authorization"] == f"Bearer {valid}" else (401, {})

    site.ehr.script = script
    return lambda: [call for call in site.ehr.calls if call.path == "/token"]


def test_an_oauth2_token_is_kept_until_it_is_turned_down(site):
    token_requests = with_tokens(site, "t2")
    assert [deliver(site, "oauth2")[1]["status"] for _ in range(2)] == ["done", "done"]
    _, request = token_requests()
    assert (request.headers["Authorization"], request.body) == (
        "Basic dGhlcm1vOnMzY3JldA==",
        b"grant_type=client_credentials",
    )


def test_smart_backend_services_signs_a_short_lived_assertion(site):
    token_requests = with_tokens(site, "t1")
    assert deliver(site, "smart")[1]["status"] == "done"
    form = parse_qs(token_requests()[0].body.decode())
    token = jwt.decode(form["client_assertion"][0], RSAKey.import_key(pem(KEY)), ["RS384"])
    claims = token.claims
    assert (token.header["kid"], claims["iss"], claims["sub"]) == ("k1", "thermo", "thermo")
    assert (claims["aud"], form["grant_type"]) == (f"{site.ehr.url}/token", ["client_credentials"])
    assert claims["jti"]
    assert time.time() < claims["exp"] <= claims["iat"] + 300


def test_check_says_what_to_fix(site):
    read_only = {"resource": [{"type": "Observation", "interaction": [{"code": "create"}]}]}
    statement = {"resourceType": "CapabilityStatement", "fhirVersion": "4.0.1", "rest": [read_only]}
    site.ehr.script = lambda call: (200, json.dumps(statement).encode()) if call.path == "/metadata" else (403, {})
    done = site.service.command("check")
    said = {line.split()[1].removeprefix("destinations.").rstrip(":"): line for line in done.stdout.splitlines()}
    assert (done.returncode, done.stderr) == (1, "")
    assert said["pacs"].startswith("ok")
    assert "does not accept seg (Segmentation Storage)" in said["choosy"]
    assert "Connection refused" in said["away"]
    assert "transactions, writing DiagnosticReport" in said["ehr"]
    assert "holds no token" in said["oauth2"]
    assert "403" in said["web"]
