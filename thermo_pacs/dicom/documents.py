"""The summary picture as a Secondary Capture, and the report as an Encapsulated PDF."""

import highdicom as hd
from pydicom import Dataset
from pydicom.uid import EncapsulatedPDFStorage

from thermo_pacs.dicom.filing import concept
from thermo_pacs.dicom.source import Source
from thermo_pacs.model import codes
from thermo_pacs.model.arrays import Array


def summary(source: Source, rgb: Array) -> Dataset:
    image = hd.sc.SCImage(
        rgb,
        "RGB",
        8,
        "PATIENT",
        source.exam.study_uid,
        manufacturer=codes.PRODUCT,
        patient_orientation=("L", "F"),
        **source.series("Summary"),
    )
    source.stamp(image)
    # A chart has no orientation, though highdicom asks for one. A viewer would print it beside our own R and L.
    image.PatientOrientation = []
    image.ImageLaterality = "B"
    image.BodyPartExamined = "FOOT"
    image.ConversionType = "SYN"
    image.BurnedInAnnotation = image.RecognizableVisualFeatures = "NO"
    image.SourceImageSequence = [source.image_reference()]
    return image


def encapsulated_pdf(source: Source, pdf: bytes) -> Dataset:
    document = hd.SOPClass(
        source.exam.study_uid, sop_class_uid=EncapsulatedPDFStorage, modality="DOC", **source.series("Report")
    )
    source.stamp(document)
    document.ConversionType = "SYN"
    document.AcquisitionDateTime = f"{source.exam.taken:%Y%m%d%H%M%S}" if source.exam.taken else ""
    document.BurnedInAnnotation = "YES"
    document.VerificationFlag = "UNVERIFIED"
    document.DocumentTitle = codes.REPORT.meaning
    document.ConceptNameCodeSequence = [concept(codes.REPORT)]
    reference = source.image_reference()
    reference.pop("ReferencedFrameNumber", None)
    document.SourceInstanceSequence = [reference]
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocument = pdf
    document.EncapsulatedDocumentLength = len(pdf)
    return document
