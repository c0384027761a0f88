"""A name planted in headers, another in paths and tables, and a search for them."""

import gzip

import pydicom

from dbt_mass.cohort.phantom import Phantom
from simulated_files import write_dicom

IN_HEADERS, IN_PATHS = "Quillfeather", "Marchbanks"
NAMED = ("PatientName", "PatientID", "ReferringPhysicianName", "AccessionNumber", "StudyID", "InstitutionName")
DESCRIBED = ("StudyDescription", "SeriesDescription", "ImageComments")
MALFORMED = ("PatientSex", "PatientBirthDate", "StudyTime")  # Libraries quote the values that they dislike.


def plant(path, pixels):
    tags = dict.fromkeys((*NAMED, *DESCRIBED, *MALFORMED), IN_HEADERS)
    with pydicom.config.disable_value_validation():
        write_dicom(path, pixels, StudyInstanceUID="1.2.3", ImageLaterality="L", ViewPosition="CC", **tags)


def holding(name, folder):
    def content(path):
        return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()

    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.name
        for path in files
        if name.lower().encode() in (bytes(path.relative_to(folder)) + content(path)).lower()
    }


def planted_dataset(parent, splits):
    (data := parent / IN_PATHS).mkdir()
    cases, boxes = ["image,patient,split"], ["image,x,y,width,height"]
    for seed, split in enumerate(splits):
        phantom, name = Phantom(seed, (1, 400, 300), 1), f"{IN_PATHS}{seed}"
        plant(data / f"{name}.dcm", phantom.scan.slice())
        box = phantom.box(phantom.masses[0])
        cases.append(f"{name}.dcm,{name},{split}")
        boxes.append(f"{name}.dcm,{box.x},{box.y},{box.width},{box.height}")
    (data / "cases.csv").write_text("\n".join(cases))
    (data / "boxes.csv").write_text("\n".join(boxes))
    return data
