"""One mask as a DICOM Segmentation, on MONAI Deploy App SDK. It runs in that SDK's venv, and prints each run's seconds.

monai_app.py DICOM_FOLDER MODEL.onnx OUTPUT_FOLDER RUNS
"""

import json
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
from monai.deploy import operators
from monai.deploy.conditions import CountCondition
from monai.deploy.core import Application, Image, Operator
from monai.deploy.operators.dicom_seg_writer_operator import SegmentDescription
from pydicom.sr.codedict import codes

SOURCE, MODEL, OUTPUT, RUNS = sys.argv[1:]
del sys.argv[1:]  # or the SDK would read them
SESSION = onnxruntime.InferenceSession(MODEL)  # once, so that a warm run does not pay for it
SERIES = "study_selected_series_list"


class Soles(Operator):
    """One pass of our segmenter over the whole frame."""

    def setup(self, spec):
        spec.input("image")
        spec.output("seg_image")

    def compute(self, op_input, op_output, context):
        image, (given,) = op_input.receive("image"), SESSION.get_inputs()
        frame = image.asnumpy().squeeze().astype(np.float32)
        small = cv2.resize(cv2.normalize(frame, None, 0, 1, cv2.NORM_MINMAX), given.shape[:1:-1])
        right, left = SESSION.run(None, {given.name: small[None, None]})[0][0, :2]
        mask = cv2.resize(right + left, frame.shape[::-1]) > 0.5
        op_output.emit(Image(mask.astype(np.uint8)[None], image.metadata()), "seg_image")


class OneMask(Application):
    def compose(self):
        segment = SegmentDescription("Soles", codes.SCT.AnatomicalStructure, codes.SCT.Foot, "sole_segmenter", "1")
        load = operators.DICOMDataLoaderOperator(self, CountCondition(self, 1), input_folder=Path(SOURCE), name="load")
        select = operators.DICOMSeriesSelectorOperator(self, name="select")
        stack = operators.DICOMSeriesToVolumeOperator(self, name="stack")
        soles = Soles(self, name="soles")
        write = operators.DICOMSegmentationWriterOperator(
            self, segment_descriptions=[segment], output_folder=Path(OUTPUT), name="write"
        )
        for source, sink, port in (
            (load, select, "dicom_study_list"),
            (select, stack, SERIES),
            (stack, soles, "image"),
            (select, write, SERIES),
            (soles, write, "seg_image"),
        ):
            self.add_flow(source, sink, {(port, port)})


seconds = []
for _ in range(int(RUNS)):
    started = time.perf_counter()
    OneMask().run()
    seconds.append(time.perf_counter() - started)
print(json.dumps(seconds))
