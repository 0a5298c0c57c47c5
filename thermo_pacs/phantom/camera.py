"""What a camera does to a scene."""

import cv2
import numpy as np

from thermo_pacs.analysis.filters import blur
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.phantom.canvas import smooth_noise


def frame_shape(rng: np.random.Generator) -> tuple[int, int]:
    rows, columns = (240, 320) if rng.random() < 0.5 else (288, 384)
    return (rows, columns) if rng.random() < 0.75 else (columns, rows)


def resampled(rng: np.random.Generator, celsius: Image, shrink: float, noise_c: float) -> Image:
    """As seen by a sensor with `shrink` times fewer pixels each way, then enlarged again."""
    rows, columns = celsius.shape
    small = cv2.resize(celsius, (round(columns / shrink), round(rows / shrink)), interpolation=cv2.INTER_AREA)
    noisy = small + np.float32(noise_c) * rng.standard_normal(small.shape, dtype=np.float32)
    return np.asarray(cv2.resize(noisy, (columns, rows), interpolation=cv2.INTER_CUBIC), np.float32)


def sensed(rng: np.random.Generator, celsius: Image) -> Image:
    uniform = rng.uniform
    if rng.random() < 0.4:
        celsius = blur(celsius, uniform(0.4, 1.6))
    if rng.random() < 0.3:  # stray light in the lens
        celsius = celsius + uniform(0.05, 0.25) * (blur(celsius, uniform(2, 5)) - celsius)
    celsius = resampled(rng, celsius, uniform(1.3, 3.5) if rng.random() < 0.3 else 1, uniform(0.01, 0.14))
    if rng.random() < 0.25:
        celsius = celsius + uniform(0, 1.2) * (celsius - blur(celsius, uniform(1, 3)))
    if rng.random() < 0.15:  # dead pixels
        celsius = celsius + uniform(-3, 3) * (rng.random(celsius.shape, dtype=np.float32) < 1e-4)
    stripes = (1, celsius.shape[1]) if rng.random() < 0.6 else (celsius.shape[0], 1)
    drift = uniform(0, 0.3) * smooth_noise(rng, celsius.shape, max(celsius.shape) / 2)
    return np.asarray(celsius + drift + rng.normal(0, uniform(0, 0.07), stripes), np.float32)


def displayed(rng: np.random.Generator, celsius: Image) -> Image:
    """The grey picture that a camera saves in place of temperatures."""
    uniform = rng.uniform
    low, high = np.percentile(celsius[::4, ::4], (uniform(0, 4) ** 2, 100 - uniform(0, 1.6) ** 2))
    grey = np.clip((celsius - low) / (high - low + 1e-3), 0, 1) ** np.exp(rng.normal(0, 0.25))
    if rng.random() < 0.15:  # tiles with gains of their own
        grey[:, int(uniform(0.3, 0.7) * grey.shape[1]) :] *= uniform(0.7, 1.3)
    picture: Array = (np.clip(grey, 0, 1) * 255).astype(np.uint8)
    if rng.random() < 0.25:
        share = uniform(0.2, 0.8)
        picture = cv2.addWeighted(cv2.equalizeHist(picture), share, picture, 1 - share, 0)
    if rng.random() < 0.45:
        _overlay(rng, picture)
    if rng.random() < 0.3:
        _, encoded = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(uniform(50, 95))])
        picture = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
    return picture.astype(np.float32)


def _overlay(rng: np.random.Generator, picture: Array) -> None:
    rows, columns = picture.shape
    for _ in range(rng.integers(1, 6)):
        x, y = int(rng.uniform(0, columns - 30)), int(rng.choice([14, rows - 5, rng.uniform(0, rows)]))
        if rng.random() < 0.4 and not 14 < y < rows - 5:
            cv2.rectangle(picture, (x - 2, y - 12), (x + 42, y + 3), int(rng.uniform(0, 50)), -1)
        text = f"{rng.uniform(15, 38):.1f} C"
        cv2.putText(picture, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 0.5), 255, 1, cv2.LINE_AA)
    if rng.random() < 0.6:
        picture[20:-20, -int(rng.uniform(7, 14)) : -2] = np.linspace(255, 0, rows - 40)[:, None]
    if rng.random() < 0.5:
        x, y = rng.normal((columns / 2, rows / 2), 25).astype(int).tolist()
        for grey, thickness in ((0, 2), (255, 1)):
            cv2.drawMarker(picture, (x, y), grey, cv2.MARKER_CROSS, 18, thickness)
