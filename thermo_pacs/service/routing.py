"""Whether an instance is analysed, and by which route."""

from pydicom import Dataset

from thermo_pacs.dicom.read import is_thermogram
from thermo_pacs.model.errors import ThermoPacsError
from thermo_pacs.service import photos
from thermo_pacs.service.config import Config
from thermo_pacs.service.config.routes import Route


class NotRoutedError(ThermoPacsError):
    """Why an instance is skipped."""


def choose_route(config: Config, dataset: Dataset, calling_ae: str, called_ae: str) -> Route:
    """The first route that matches, named by its number if it has no name."""
    if thermogram := photos.thermogram_of(config, dataset):
        raise NotRoutedError(photos.REASON.format(thermogram))
    matching = (
        route.model_copy(update={"name": route.name or f"route {number}"})
        for number, route in enumerate(config.routes, 1)
        if route.matches(dataset, calling_ae, called_ae)
    )
    route = next(matching, None) if config.routes else Route(name="default")
    if not (is_thermogram(dataset) or (route and route.thermal_camera and "Rows" in dataset)):
        raise NotRoutedError(
            "It is no thermogram: it has neither Modality TG nor pixels calibrated to a temperature, "
            "and no route declares its sender a thermal camera."
        )
    if route is None:
        raise NotRoutedError("No route matches this thermogram.")
    if _may_be_mirrored(config, route, calling_ae):
        raise NotRoutedError(
            "It came from an archive, so nothing shows whether it is from the camera that mirrors. "
            "Match that camera by an attribute, or add a route for the archive's AE title, mirrored or not."
        )
    return route


def _may_be_mirrored(config: Config, route: Route, calling_ae: str) -> bool:
    """An archive sends every camera's images under its own AE title."""
    return (
        not (route.mirrored or route.calling_ae)
        and any(other.mirrored and other.calling_ae for other in config.routes)
        and any(calling_ae in each.own_titles for each in config.destinations.values())
    )
