from tests.support.needs import data
from thermo_pacs.training.inaoe import read_subjects


def subjects():
    return read_subjects(data("inaoe.zip"))


def frame(subject):
    return subject.in_a_room()[0]
