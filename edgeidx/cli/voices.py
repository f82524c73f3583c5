import argparse
from pathlib import Path

from edgeidx.cli import complain
from edgeidx.config.settings import Config
from edgeidx.errors import VoiceError
from edgeidx.names import clean_name
from edgeidx.voices.store import VoiceStore, read_voice, write_voice


def _list(store: VoiceStore) -> int:
    faults = list[VoiceError]()
    lines = [f"{voice.name}\t{voice.seconds:.0f} s" for _, voice in store.voices(faults.append)]
    for fault in faults:
        complain(fault)
    for line in sorted(lines, key=str.casefold):
        print(line)
    if not lines and not faults:
        complain(f"nobody is enrolled in {store.directory}")
    return 1 if faults else 0


def run(arguments: argparse.Namespace, config: Config) -> int:
    store = VoiceStore(config.voices)
    if arguments.export:
        voice, target = store.read(clean_name(arguments.export[0])), Path(arguments.export[1])
        if target.exists() and not arguments.replace:
            raise VoiceError(f"{target} exists; add --replace to overwrite it")
        write_voice(voice, target)
        print(f"Wrote {target}. It holds {voice.name}'s recording, and `edgeidx forget` will not reach it.")
    elif arguments.source:
        voice = read_voice(arguments.source)
        if not arguments.replace:
            store.check_free(voice.name)
        store.save(voice)
        print(f"Enrolled {voice.name}.")
    else:
        return _list(store)
    return 0
