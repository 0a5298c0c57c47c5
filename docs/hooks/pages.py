"""MkDocs hooks: take in files from outside docs/, and replace each line that ends in `<!-- generated: NAME -->`."""

import posixpath
import re
from pathlib import Path

import generated
from mkdocs.structure.files import File

ROOT = Path(__file__).parents[2]
# Links are written as they work in the repository. These are the places in the site of what lies outside docs/.
OUTSIDE = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "LICENSE": "LICENSE.txt",
    "config/clinic.toml": "it/clinic.toml.txt",
    "config/hospital.toml": "it/hospital.toml.txt",
    "monai_bundles/foot_pattern/docs/README.md": "research/foot_pattern.md",
    "monai_bundles/sole_segmenter/docs/README.md": "research/sole_segmenter.md",
}


def on_files(files, config):
    for source, place in OUTSIDE.items():
        files.append(File.generated(config, place, abs_src_path=str(ROOT / source)))
    return files


def on_page_markdown(markdown, page, **_):
    folder = Path(page.file.abs_src_path).parent.relative_to(ROOT).as_posix()

    def in_site(link):
        target = posixpath.normpath(posixpath.join(folder, link[1]))
        place = OUTSIDE.get(target, target.removeprefix("docs/"))
        return f"]({posixpath.relpath(place, posixpath.dirname(page.file.src_uri))}"

    markdown = re.sub(r"\]\(([^)#:]+)(?=[)#])", in_site, markdown)
    return re.sub(r".*<!-- generated: (\w+) -->", lambda marker: "\n".join(getattr(generated, marker[1])()), markdown)
