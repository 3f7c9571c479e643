"""What `get_config` returns for a Keras object, without the parts that do not count."""

from typing import Any

from grader.libraries.adapter import Options

# What names a layer, or only says how its weights start, is not structure.
_NOT_STRUCTURE = {
    *("name", "dtype", "seed", "unroll", "autocast", "zero_output_for_mask", "input_length"),
    *("batch_shape", "input_shape", "batch_input_shape", "build_config", "use_cudnn"),
}


def plain_config(config: Any) -> Any:
    match config:
        case {"class_name": str(kind), "config": dict(inner)}:
            return {"kind": kind, **plain_config(inner)}
        case {"class_name": "function", "config": str(name)}:
            return name
        case {**options}:
            return {
                name: plain_config(setting)
                for name, setting in options.items()
                if name not in _NOT_STRUCTURE and not str(name).endswith("_initializer")
            }
        case list() | tuple():
            return [plain_config(part) for part in config]
        case float():
            return float(f"{config:.6g}")  # Keras rounds some settings to float32
    return config


def changed_settings(obj: Any) -> Options:
    """Of one of Keras's losses or optimizers: those that are not at their default."""
    if not type(obj).__module__.startswith("keras."):
        return {}
    given, usual = (plain_config(each.get_config()) for each in (obj, type(obj)()))
    return {name: setting for name, setting in given.items() if setting != usual.get(name)}
