"""What passes between the runner and its processes. Each is one line of JSON."""

from pydantic import TypeAdapter

from grader.kernel.launch import Launch, ServerSettings
from grader.kernel.program import Observation, Request

SETTINGS = TypeAdapter(ServerSettings)  # to a server, once
LAUNCH = TypeAdapter(Launch)  # to a server, for each kernel
SET_UP_STEPS = TypeAdapter(tuple[Observation, ...])  # from a set-up server, once
REQUEST = TypeAdapter(Request)  # to a kernel, for each step
OBSERVATION = TypeAdapter(Observation)  # its reply
