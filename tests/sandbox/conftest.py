import json
import os

import pytest

from grader.sandbox import libc, privileges
from grader.sandbox.trials import in_child

NOBODY = 65534


def become_ordinary():
    """Stop being root, but for the power to reach a Python that lives in root's home folder.

    The sandbox gives that up too.
    """
    libc.prctl(privileges.PR_SET_SECUREBITS, privileges.SECBIT_NO_SETUID_FIXUP)
    privileges._become(NOBODY)
    kept = 1 << privileges.CAP_DAC_OVERRIDE
    privileges._set_capabilities(privileges.CAPABILITY_SETS.pack(kept, kept, kept, 0, 0, 0))
    libc.prctl(
        privileges.PR_CAP_AMBIENT, privileges.PR_CAP_AMBIENT_RAISE, privileges.CAP_DAC_OVERRIDE
    )


@pytest.fixture(scope="module", params=["root", "ordinary"] if os.geteuid() == 0 else ["ordinary"])
def as_user(request):
    """Calls a function in a child, as each kind of user that this machine allows."""

    def call(function):
        def switched():
            if request.param == "ordinary" and os.geteuid() == 0:
                become_ordinary()
            return json.dumps(function())

        return json.loads(in_child(switched))

    return call
