"""Ways that a notebook reaches us. Each takes its JSON and returns the student's files."""

import io
import json
import zipfile


def plain(notebook):
    return {"lines.ipynb": json.dumps(notebook).encode()}


def no_ids(notebook):
    cells = [{k: v for k, v in cell.items() if k != "id"} for cell in notebook["cells"]]
    return plain({**notebook, "cells": cells, "metadata": {}, "nbformat_minor": 4})


def foreign_kernel(notebook):
    cells = [{**cell, "metadata": {"tags": ["skip-execution"]}} for cell in notebook["cells"]]
    return plain({**notebook, "cells": cells, "metadata": {"kernelspec": {"name": "python2"}}})


def format_3(notebook):
    cells = [
        {
            "cell_type": c["cell_type"],
            "input" if c["cell_type"] == "code" else "source": c["source"],
        }
        for c in notebook["cells"]
    ]
    return plain({"nbformat": 3, "metadata": {}, "worksheets": [{"cells": cells}]})


def colab(notebook):
    for number, cell in enumerate(notebook["cells"]):
        del cell["id"]
        cell["metadata"] = {"id": f"Zx{number}"}
    return plain({**notebook, "nbformat_minor": 0})


def bom(notebook):
    return {"lines.ipynb": json.dumps(notebook, indent=1).replace("\n", "\r\n").encode("utf-8-sig")}


def duplicate_ids(notebook):
    return plain({**notebook, "cells": [{**cell, "id": "slope"} for cell in notebook["cells"]]})


def invalid_schema(notebook):
    cells = [{**cell, "outputs": [{"output_type": "?"}], "extra": 1} for cell in notebook["cells"]]
    return plain({**notebook, "cells": cells})


def large_output(notebook):
    output = {"output_type": "stream", "name": "stdout", "text": "0123456789" * 5_000_000}
    notebook["cells"][2]["outputs"] = [output]
    return plain(notebook)


def nested(notebook):
    scratch = {**notebook, "cells": [{"cell_type": "code", "source": "print('notes')"}]}
    older = {**notebook, "cells": notebook["cells"][:3]}
    return {
        "week 2/final (1).ipynb": json.dumps(notebook).encode(),
        "week 2/Untitled.ipynb": json.dumps(scratch).encode(),
        "week 2/.ipynb_checkpoints/lines.ipynb": json.dumps(older).encode(),
        "__MACOSX/week 2/._final (1).ipynb": b"\0\5\26\7",
    }


def zipped(notebook):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in nested(notebook).items():
            archive.writestr(name, content)
    return {"work.zip": data.getvalue()}


def script(notebook):
    sources = ("".join(cell["source"]) for cell in notebook["cells"] if cell["cell_type"] == "code")
    return {"lines.py": "".join(f"# In[ ]:\n\n\n{source}\n\n\n" for source in sources).encode()}


def other_assignment(notebook):
    source = "import pandas as pd\n\ndef knn_predict(X, y, queries, k):\n    return y[:1]"
    return plain({**notebook, "cells": [{"cell_type": "code", "source": source}]})


def empty(notebook):
    return {"lines.ipynb": b""}


def truncated(notebook):
    return {"lines.ipynb": json.dumps(notebook).encode()[:-200]}


def pdf(notebook):
    return {"lines.ipynb": b"%PDF-1.7\n\xe2\xe3\xcf\xd3"}
