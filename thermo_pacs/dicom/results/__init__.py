"""The DICOM instances that an examination gives, each as the bytes of its file."""
