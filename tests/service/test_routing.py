"""Which route takes an image."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import Dataset

from thermo_pacs.service.config import Config
from thermo_pacs.service.config.routes import Route
from thermo_pacs.service.routing import NotRoutedError, choose_route


def image(**attributes):
    dataset = Dataset()
    dataset.update({"Rows": 1, "Modality": "TG"} | attributes)
    return dataset


def test_the_first_route_that_matches_every_condition_decides():
    routes = [
        Route(name="both", calling_ae=["CAM?", "OTHER"], attributes={"ImageType": "derived"}),
        Route(name="camera", called_ae="FEET", thermal_camera=True),
    ]

    def chosen(dataset, calling_ae, called_ae):
        return choose_route(Config(data_dir=".", routes=routes), dataset, calling_ae, called_ae).name

    assert chosen(image(ImageType=["DERIVED", "SECONDARY"]), "CAM1", "FEET") == "both"
    assert chosen(image(Modality="XC"), "CAM1", "FEET") == "camera"
    with pytest.raises(NotRoutedError, match="No route matches"):
        chosen(image(ImageType="DERIVED"), "CAM10", "ANY")
    with pytest.raises(NotRoutedError, match="no thermogram"):
        chosen(image(Modality="XC", ImageType="DERIVED"), "CAM1", "ANY")


@given(st.text("ab[]!-.^$(){}'_+|", min_size=1, max_size=12), st.text("ab[]!-.", max_size=12))
def test_a_pattern_without_wildcards_matches_only_itself(pattern, other):
    route = Route(calling_ae=pattern)
    assert route.matches(image(), pattern, "")
    assert route.matches(image(), other, "") == (other == pattern)


def test_an_archives_image_is_not_taken_for_unmirrored_where_only_an_ae_title_tells():
    pacs = {"pacs": {"type": "dicom", "ae_title": "PACS", "host": "127.0.0.1", "port": 4242}}
    phone = {"calling_ae": "PHONE", "mirrored": True}

    def mirrored(routes, sender):
        return choose_route(Config(data_dir=".", routes=routes, destinations=pacs), image(), sender, "US").mirrored

    assert (mirrored([phone, {}], "PHONE"), mirrored([phone, {}], "WARD")) == (True, False)
    with pytest.raises(NotRoutedError, match="came from an archive"):
        mirrored([phone, {}], "PACS")
    assert not mirrored([phone, {"calling_ae": "PACS"}], "PACS")
