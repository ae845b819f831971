"""The journal: the one record of what ran, from which every run resumes."""

from graphlemon.journal.database import JournalError
from graphlemon.journal.holds import Hold, Holds
from graphlemon.journal.journal import AlreadyTaken, Journal
from graphlemon.journal.locks import Owned
from graphlemon.journal.queue import Entry, Ticket
from graphlemon.journal.records import (
    ENDED,
    RULING,
    UNFINISHED,
    Cause,
    Event,
    Failure,
    NodeRecord,
    RunRecord,
    Status,
)
from graphlemon.journal.writer import RunJournal
