"""Training samples for the segmenter: views of simulated scenes, with their targets."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from thermo_pacs.analysis.filters import depth, points_of
from thermo_pacs.bundles.channels import Channel
from thermo_pacs.bundles.views import View
from thermo_pacs.model.anatomy import Side
from thermo_pacs.model.arrays import Array, Image
from thermo_pacs.phantom.camera import displayed
from thermo_pacs.phantom.canvas import FOREHEAD, rotation
from thermo_pacs.phantom.footless import footless_scene
from thermo_pacs.phantom.scene import Scene
from thermo_pacs.phantom.simulator import soles_scene
from thermo_pacs.phantom.soles import Cutout
from thermo_pacs.phantom.tops import tops_scene
from thermo_pacs.phantom.variety import Pairs
from thermo_pacs.training.inaoe import Subject
from thermo_pacs.training.networks.sole_net import COARSE, SIZE

INDEX = {channel: index for index, channel in enumerate(Channel)}
HALVING = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
UP = np.array([0.0, -1.0])
VIEWS_PER_SCENE, FIRST_SCENES, POOL = 16, 32, 400

# The pictures, their soles, and every `Channel` at a coarser size. Targets run from 0 to 255.
Views = tuple[Array, Array, Array]
Judge = Callable[[Views], float]


def split(subjects: Sequence[Subject]) -> tuple[Pairs, Pairs]:
    """Soles for training scenes, and those of every eighth subject for validation scenes."""
    pairs = [
        (Cutout.from_matrix(subject.as_left(Side.RIGHT)), Cutout.from_matrix(subject.as_left(Side.LEFT)))
        for subject in subjects
    ]
    return [pair for index, pair in enumerate(pairs) if index % 8], pairs[::8]


@dataclass(frozen=True, eq=False)
class Labelled:
    pixels: Image
    soles: Array  # 0 or 255
    labels: list[Array]  # rows × columns × Channel, in the fours that OpenCV warps quickest
    feet: list[tuple[Array, Array]]  # some points of each foot, and its direction
    faces: list[Array]
    patients_forehead: Array  # 0 or 1

    @classmethod
    def of(cls, rng: np.random.Generator, scene: Scene) -> "Labelled":
        shape = scene.celsius.shape
        labels = np.zeros((len(Channel), *shape), np.uint8)
        feet = []
        for side, sole in scene.soles.items():
            whole, forward = scene.whole_feet[side], UP @ rotation(scene.poses[side].degrees)
            points, inward = points_of(whole), depth(sole)
            labels[INDEX[Channel.LEFT if side is Side.LEFT else Channel.RIGHT]][sole] = 255
            labels[INDEX[Channel.CORE]][inward > 0.35 * inward.max()] = 255
            labels[INDEX[Channel.MISSING]][whole & ~sole] = 255
            labels[INDEX[Channel.ALONG]][whole] = _heel_to_toe(points, forward)
            feet.append(((points if rng.random() < 0.7 else points_of(sole))[::7], forward))
        for top in scene.tops:
            if len(points := points_of(top)) > 100:
                labels[INDEX[Channel.TOP]][top] = 255
                labels[INDEX[Channel.ALONG]][top] = _heel_to_toe(points, -UP)
                # Taken for a sole, it gets some of the shin for a heel.
                toes = points.max(axis=0)
                feet.append((toes + (points[::7] - toes) * (1, rng.uniform(1, 1.45)), -UP))
        labels[INDEX[Channel.FACE]][scene.marks > 0] = 255
        labels[INDEX[Channel.FOREHEAD]][scene.marks == FOREHEAD] = 255
        pixels = displayed(rng, scene.celsius) if rng.random() < 0.4 else scene.celsius
        faces = [
            face for face in scene.faces if (face.mean(axis=0) > 0).all() and (face.mean(axis=0) < shape[::-1]).all()
        ]
        fours = [cv2.merge(list(four)) for four in np.split(labels, 2)]
        own = np.zeros(shape, np.uint8) if scene.forehead is None else scene.forehead.astype(np.uint8)
        return cls(pixels, labels[0] | labels[1], fours, feet, faces, own)


def _heel_to_toe(points: Array, forward: Array) -> Array:
    along = points @ forward
    return np.asarray((along - along.min()) / max(np.ptp(along), 1) * 255)


class SceneViews:
    """An endless stream. A scene costs as much as a training step on it, so each is looked at a few times.

    Most scenes teach a trained network nothing about refusals or sides. With a `judge`, which says how badly it does
    on some views, the hardest of a few is kept.
    """

    def __init__(self, pairs: Pairs, seed: Sequence[int], judge: Judge | None = None) -> None:
        self.rng = np.random.default_rng(seed)
        self.pairs, self.judge = pairs, judge
        self.pool = deque((self._scene() for _ in range(FIRST_SCENES)), POOL)

    def batch(self, size: int) -> Views:
        self.pool.extend(self._scene() for _ in range(math.ceil(size / VIEWS_PER_SCENE)))
        return self._views(self.pool[index] for index in self.rng.integers(len(self.pool), size=size))

    def _scene(self) -> Labelled:
        rng, kind = self.rng, self.rng.random()
        if kind < 0.11:
            return self._hardest(partial(footless_scene, rng), 6)
        if kind < 0.23:
            return self._hardest(partial(tops_scene, rng, self.pairs), 3)
        lone = kind < 0.39
        shin_like = rng.random() < (0.4 if lone else 0.08)
        return self._hardest(partial(soles_scene, rng, self.pairs, lone, shin_like), 2 if lone else 1)

    def _hardest(self, draw: Callable[[], Scene], among: int) -> Labelled:
        if (judge := self.judge) is None or among == 1:
            return Labelled.of(self.rng, draw())
        scenes = (Labelled.of(self.rng, draw()) for _ in range(among))
        return max(scenes, key=lambda scene: judge(self._views([scene] * 2)))

    def _views(self, scenes: Iterable[Labelled]) -> Views:
        images, soles, labels = zip(*map(self._sample, scenes), strict=True)
        return np.stack(images, dtype=np.float16)[:, None], np.stack(soles)[:, None], np.stack(labels)

    def _sample(self, scene: Labelled) -> tuple[Image, Array, Array]:
        corner, end = self._window(scene)
        pixels = scene.pixels[corner[1] : end[1], corner[0] : end[0]]
        close_up = self._close_up(scene, corner, pixels.shape)
        view = close_up or self._survey(pixels.shape)
        image = view.look(pixels)
        inside = image >= 0
        in_scene = View(view.to_frame + np.outer(corner, [0, 0, 1]), SIZE)
        halved = View(in_scene.to_frame @ HALVING, (SIZE[0] // 2, SIZE[1] // 2))
        labels = np.concatenate([halved.sample(four).transpose(2, 0, 1) for four in scene.labels])
        if not close_up:  # only the whole frame shows whose a forehead is
            labels[INDEX[Channel.FOREHEAD]] *= halved.sample(scene.patients_forehead)
        if not inside.all():  # what the frame cuts off is missing, and is nothing else
            seen, missing = inside[::2, ::2], INDEX[Channel.MISSING]
            labels[missing] = np.maximum(labels[missing], (labels[0] | labels[1]) * ~seen)
            labels[:missing] *= seen
        coarse = cv2.resize(np.concatenate(labels), None, fx=2 / COARSE, fy=2 / COARSE, interpolation=cv2.INTER_AREA)
        return image, in_scene.sample(scene.soles) * inside, coarse.reshape(len(Channel), -1, coarse.shape[1])

    def _window(self, scene: Labelled) -> tuple[Array, Array]:
        """The frame as a careless or a tight hand would take it."""
        rng, full = self.rng, np.array(scene.pixels.shape[::-1])
        edges = np.array([[0, 0], full], float)
        if scene.feet and rng.random() < (0.3 if len(scene.feet) == 2 else 0.6):
            points = np.vstack([points for points, _ in scene.feet])
            tight = np.array([points.min(axis=0), points.max(axis=0) + 1], float)
            length = np.ptp(scene.feet[0][0], axis=0).max()
            if close := rng.random() < 0.6:
                edges = tight + np.array([[-1], [1]]) * length * np.abs(rng.normal(0, rng.choice([0.01, 0.15]), (2, 2)))
            if not close or rng.random() < 0.2:
                end, axis = rng.integers(2), int(rng.random() < 0.7)
                edges[end, axis] = tight[end, axis] + (1 - 2 * end) * length * rng.uniform(0, 0.38 if axis else 0.2)
        if not scene.soles.any():  # without its shin, the top of a foot cannot be told from a sole
            edges[0, 1] = 0
        corner = np.clip(edges[0], 0, full - 16).astype(int)
        return corner, np.clip(edges[1], corner + 16, full).astype(int)

    def _close_up(self, scene: Labelled, corner: Array, shape: tuple[int, ...]) -> View | None:
        rng, kind, snug = self.rng, self.rng.random(), self.rng.random() < 0.5
        if kind < (0.17 if scene.feet else 0.6) and scene.faces:
            face = scene.faces[rng.integers(len(scene.faces))]
            if rng.random() < (0.12 if scene.feet else 0.5):  # as if the survey had taken it for a foot
                return View.of_foot(face - corner, UP @ rotation(rng.normal(0, 30) + rng.choice([0, 180])), SIZE, snug)
            diameter = float(np.ptp(face, axis=0).mean() * np.exp(rng.normal(0, 0.18)))
            centre = face.mean(axis=0) - corner + rng.normal(0, 0.12 * diameter, 2)
            return View.of_face(centre, diameter, UP @ rotation(rng.normal(0, 8)), SIZE)
        if kind > 0.95 and scene.soles.any():  # as if it had taken toes, or something warm, for a face or a foot
            points, forward = scene.feet[0]
            length = np.ptp(points @ forward)
            centre = points.mean(axis=0) + length * (0.4 * forward + rng.normal(0, 0.25, 2))
            if rng.random() < 0.7:
                rows, columns = rng.integers(scene.pixels.shape, size=(40, 2)).T
                warmest = np.argmax(np.where(scene.soles[rows, columns], -np.inf, scene.pixels[rows, columns]))
                centre = np.array([columns[warmest], rows[warmest]])
            if rng.random() < 0.3:
                return View.of_foot(points - points.mean(axis=0) + centre - corner, forward, SIZE, snug)
            return View.of_face(centre - corner, rng.uniform(0.1, 0.5) * length, UP, SIZE)
        if kind < 0.7 and scene.feet:
            points, forward = scene.feet[rng.integers(len(scene.feet))]
            forward = forward @ rotation(rng.normal(0, 6) + 180 * (rng.random() < (0.1 if forward[1] < 0 else 0.35)))
            centre, length = points.mean(axis=0), np.ptp(points @ forward)
            error = 0.035 if snug else 0.05
            stretch, shift = np.exp(rng.normal(0, error, 2)), rng.normal(0, 0.4 * error * length, 2)
            moved = (points - centre) * stretch + centre + shift
            return View.of_foot(moved - corner, forward, SIZE, snug)
        if kind < 0.4 and not scene.feet:
            height = rng.uniform(0.3, 1.1) * min(shape)
            centre = rng.uniform(0.25, 0.75, 2) * shape[::-1]
            return View.around(
                centre, UP @ rotation(rng.uniform(0, 360)), height, rng.uniform(0.45, 0.65) * height, SIZE
            )
        return None

    def _survey(self, shape: tuple[int, ...]) -> View:
        view = View.of_frame(shape, SIZE)
        return view.half_turned() if self.rng.random() < 0.5 else view
