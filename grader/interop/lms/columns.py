"""What the columns of a class list or grade sheet mean, and which system wrote it."""

import re
from collections.abc import Sequence

from grader.interop.lms.people import squash, unaccented

# Where a sheet has several headers of one meaning, the earliest here wins.
_HEADERS = {
    "number": "sis user id, orgdefinedid, student id, student number, student no, id number, sid, "
    "matrikelnummer, id-nummer, numéro d'identification, número de id, matriculation number, "
    "registration number, roll number, roll no, candidate number, user id, "
    "id, identifier, identifiant, identificador",
    "username": "username, sis login id, login id, login, netid, user, anmeldename, benutzername, "
    "nom d'utilisateur, nombre de usuario",
    "email": "email address, email, student email, mail, e-mail-adresse, adresse de courriel, "
    "adresse e-mail, courriel, dirección de correo, correo electrónico, correo",
    "canvas": "canvas user id, canvas id",
    "brightspace": "brightspace id, brightspace user id",
    "name": "full name, student name, vollständiger name, nom complet, nombre completo, name, "
    "student",
    "first": "first name, given name, forename, first, vorname, prénom, nombre",
    "last": "last name, surname, family name, last, nachname, nom, apellidos, apellido",
    "group": "group, group name, team, team name, gruppe, groupe, grupo",
    "time": "last modified (submission), zuletzt geändert (abgabe), "
    "dernière modification (travail remis), última modificación (entrega), submitted at, "
    "submission time, submission date, submission timestamp, date submitted, submitted on, "
    "time submitted, handed in at, timestamp, submitted",
    "identifier": "identifier, identifiant, identificador, id",
    "status": "status, statut, estado",
    "grade": "grade, bewertung, note, calificación",
    "maximum": "maximum grade, bestwertung, note maximale, calificación máxima",
    "changeable": "grade can be changed, bewertung kann geändert werden, "
    "la note peut être modifiée, la calificación puede ser cambiada",
    "due": "due date",
    "graded": "last modified (grade), zuletzt geändert (bewertung), dernière modification (note), "
    "última modificación (calificación)",
    "feedback": "feedback comments, feedback als kommentar, feedback par commentaires, "
    "comentarios de retroalimentación",
    "section": "section",
    "end": "end-of-line indicator",
}
KEYS = ("number", "username", "email", "canvas", "brightspace", "participant")
NAMES = ("name", "first", "last")

# Moodle's word for an unnamed student, in the languages whose headers are known.
PARTICIPANT = re.compile(r"(?i)(participante?|teilnehmer\W?in)[\s_]*(\d*)")
GRADE_HEADERS = {
    "Canvas": re.compile(r"(?P<title>.*) \(\d+\)"),
    "Blackboard": re.compile(r"(?P<title>.*?) *(\[[^\[\]]*?(?P<maximum>\d[\d.,]*)[^\[]*)?\|\d+"),
    "Brightspace": re.compile(
        r"(?i)(?P<title>.*) Points Grade( <.*?MaxPoints: ?(?P<maximum>\d[\d.,]*).*)?"
    ),
}


def _plain(header: str) -> str:
    return squash(unaccented(header))


_SPELLINGS = {role: [_plain(h) for h in text.split(",")] for role, text in _HEADERS.items()}

# An LMS finds these by their exact spelling.
_EXACT = (
    "Identifier, Grade, Last modified (grade), Feedback comments, Bewertung, "
    "Zuletzt geändert (Bewertung), Identifiant, Note, Dernière modification (note), Identificador, "
    "Calificación, Última modificación (calificación), Student, ID, SIS User ID, SIS Login ID, "
    "Section, Username, OrgDefinedId, End-of-Line Indicator"
)
_OFFICIAL = {header.casefold(): header for header in _EXACT.split(", ")}


def official(header: str) -> str:
    return _OFFICIAL.get(header.strip().casefold(), header.strip())


def roles_of(header: Sequence[str]) -> dict[str, int]:
    """The column of each meaning that the header has."""
    places = {_plain(cell[:100]): place for place, cell in reversed(list(enumerate(header)))}
    found = {role: [places[h] for h in _SPELLINGS[role] if h in places] for role in _SPELLINGS}
    return {role: columns[0] for role, columns in found.items() if columns}


def layout_of(header: Sequence[str], rows: Sequence[Sequence[str]]) -> tuple[str, dict[str, int]]:
    """The system, or "" for a plain list, and the columns, now that "ID" can be told apart."""
    roles, plain = roles_of(header), {_plain(cell) for cell in header}
    graded = {
        s for s, form in GRADE_HEADERS.items() if any(form.fullmatch(h.strip()) for h in header)
    }
    place = roles.get("identifier")
    if place is not None and (
        "graded" in roles or any(PARTICIPANT.fullmatch(row[place].strip()) for row in rows)
    ):
        system, kind = "Moodle", "participant"
        # In any language, overrides put three dates after Status, and the due date is the second.
        if (status := roles.get("status")) and roles.get("grade", 0) - status > 3:
            roles.setdefault("due", status + 2)
        if "maximum" in roles and roles.get("changeable") == roles["maximum"] + 2:
            roles["workflow"] = roles["maximum"] + 1
    elif place is not None and "section" in roles and ("Canvas" in graded or "sisloginid" in plain):
        system, kind = "Canvas", "canvas"
    elif "end" in roles or "orgdefinedid" in plain or "Brightspace" in graded:
        return "Brightspace", roles
    else:
        return "Blackboard" if "username" in roles and "Blackboard" in graded else "", roles
    if roles["number"] == place:
        del roles["number"]
    return system, roles | {kind: place}
