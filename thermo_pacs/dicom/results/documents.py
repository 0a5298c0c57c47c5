"""The summary picture as a Secondary Capture, and the report as an Encapsulated PDF."""

from thermo_pacs.dicom.results.encoded import concept, item
from thermo_pacs.dicom.results.source import Kind, Source
from thermo_pacs.model import codes
from thermo_pacs.model.arrays import Array


def summary(source: Source, rgb: Array) -> bytes:
    image = item(
        ImageType=("DERIVED", "SECONDARY", "OTHER"),
        ConversionType="SYN",
        SourceImageSequence=[source.analysed_frame],
        BodyPartExamined="FOOT",
        ImageLaterality="B",
        PatientOrientation="",  # a viewer would print it beside our own R and L
        BurnedInAnnotation="NO",
        RecognizableVisualFeatures="NO",
        Rows=rgb.shape[0],
        Columns=rgb.shape[1],
        SamplesPerPixel=3,
        PhotometricInterpretation="RGB",
        PlanarConfiguration=0,
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
        PixelData=rgb.data.cast("B"),
    )
    return source.file(Kind.SUMMARY, image)


def encapsulated_pdf(source: Source, pdf: bytes) -> bytes:
    document = item(
        ConversionType="SYN",
        AcquisitionDateTime=f"{source.exam.taken:%Y%m%d%H%M%S}" if source.exam.taken else "",
        SourceInstanceSequence=[source.image.item],
        BurnedInAnnotation="YES",
        VerificationFlag="UNVERIFIED",
        DocumentTitle=codes.REPORT.meaning,
        ConceptNameCodeSequence=[concept(codes.REPORT)],
        MIMETypeOfEncapsulatedDocument="application/pdf",
        EncapsulatedDocument=pdf,
        EncapsulatedDocumentLength=len(pdf),
    )
    return source.file(Kind.REPORT, document)
