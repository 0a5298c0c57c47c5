from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from thermo_pacs.batch.folders import assign


@given(st.lists(st.sampled_from(["a/x.csv", "b/x.csv", "X.png", "x-2.dcm", "...csv", "summary.csv.dcm", "x..jpg"])))
def test_no_two_inputs_share_a_folder(tmp_path_factory, names):
    out = tmp_path_factory.mktemp("out")
    folders = [task.folder for task in assign([Path(name) for name in names], out)]
    assert len({folder.name.casefold() for folder in folders} - {"summary.csv", "", ".."}) == len(names)
    assert all(folder.parent == out for folder in folders)
