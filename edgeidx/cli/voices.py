import argparse
from pathlib import Path

from edgeidx.cli import complain
from edgeidx.config.settings import Config
from edgeidx.errors import VoiceError
from edgeidx.formats.outputs import Outputs, is_standard_output
from edgeidx.names import stored_name
from edgeidx.voices.store import VoiceStore, read_voice, voice_file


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


def _export(name: str, target: Path, store: VoiceStore, arguments: argparse.Namespace, config: Config) -> None:
    inputs = [*store.files(), arguments.config, config.model.path]
    outputs = Outputs([target], inputs, arguments.force)
    if target.resolve().parent == store.directory.resolve():
        raise VoiceError(f"{target} would be in the voices folder; export to another")
    voice = store.read(stored_name(name))
    with outputs.open(target, mode=0o600) as file:
        file.write(voice_file(voice))
    if not is_standard_output(target):
        print(f"Wrote {target}. It holds {voice.name}'s recording, and `edgeidx forget` will not reach it.")


def _import(source: Path, store: VoiceStore, replace: bool, config: Config) -> None:
    # These load the engine, which listing and exporting do not need.
    from edgeidx.enrolment.admission import admit
    from edgeidx.models.model import choose_model

    voice = read_voice(source)
    if not replace:
        store.check_free(voice.name)
    try:
        admit(voice, store, choose_model(config.model))
    except VoiceError as error:
        raise VoiceError(f"{source}: {error}") from None
    print(f"Enrolled {voice.name}.")


def run(arguments: argparse.Namespace, config: Config) -> int:
    store = VoiceStore(config.voices)
    if arguments.export:
        name, target = arguments.export
        _export(name, Path(target), store, arguments, config)
    elif arguments.source:
        _import(arguments.source, store, arguments.replace, config)
    else:
        return _list(store)
    return 0
