"""What this machine remembers of a run. It holds no key."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from .errors import BadInput
from .master_command import MasterCommand

FORMAT = {"format": "sigmaq-run", "version": 1}
FILE_NAME = "run.json"


@dataclass
class Place:
    """A run's folder at one site: enough to cancel it, whatever becomes of the site file."""

    login: str
    ssh_options: list[str]
    folder: str
    node: str = ""  # the login node that runs its services
    address: str = ""  # of the task server or tunnel that its slaves connect to


@dataclass
class Record:
    id: str
    site_file: str
    home: str
    master: MasterCommand
    places: dict[str, Place] = field(default_factory=dict)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        partial = folder / f"{FILE_NAME}.partial"
        partial.write_text(json.dumps(FORMAT | asdict(self), indent=2) + "\n")
        partial.replace(folder / FILE_NAME)


def load_record(folder: Path) -> Record:
    path = folder / FILE_NAME
    try:
        stored = json.loads(path.read_text())
        if {key: stored[key] for key in FORMAT} != FORMAT:
            raise BadInput(f"{path}: not a run record of version 1, which this release reads")
        places = {name: Place(**place) for name, place in stored["places"].items()}
        master = MasterCommand(**stored["master"])
        return Record(stored["id"], stored["site_file"], stored["home"], master, places)
    except FileNotFoundError:
        raise BadInput(f"there is no run in {folder}: name its folder with --run") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise BadInput(f"{path}: not a run record, or a damaged one") from None
