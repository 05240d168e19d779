from .agenda.agenda import AgendaItem as AgendaItem, in_order as in_order, occurrences as occurrences
from .calendar_records import Calendar as Calendar, CalendarEvent as CalendarEvent, Occurrence as Occurrence
from .consolidation.consolidator import Estimate as Estimate, Report as Report
from .db.tables.state import Preferences as Preferences
from .documents import Document as Document, Page as Page
from .erasure.delete import Erasure as Erasure
from .erasure.find_subject import Finding as Finding
from .erasure.subject import Subject as Subject
from .errors import (
    ContentRefusedError as ContentRefusedError,
    DamagedError as DamagedError,
    EmbedderError as EmbedderError,
    ErasedError as ErasedError,
    InputError as InputError,
    MnemogramError as MnemogramError,
    ModelRefusedError as ModelRefusedError,
    ModelUnavailableError as ModelUnavailableError,
    RewritePendingError as RewritePendingError,
    ServerUnavailableError as ServerUnavailableError,
    StorageError as StorageError,
    UnconfirmedError as UnconfirmedError,
)
from .events.tally import (
    THE_USER as THE_USER,
    Grouping as Grouping,
    Series as Series,
    Tally as Tally,
    period_start as period_start,
)
from .follow_ups import Plan as Plan
from .hub import load_from_hub as load_from_hub
from .import_export.folder import sync_folder as sync_folder
from .import_export.formats.recognition import Format as Format, is_export as is_export
from .import_export.importing import ImportReport as ImportReport, import_file as import_file
from .import_export.json_export import export_json as export_json, export_member as export_member
from .import_export.storing import undo_import as undo_import
from .import_export.vault import export_vault as export_vault, write_vault as write_vault, zip_vault as zip_vault
from .index.embedder import LocalEmbedder as LocalEmbedder
from .lists.items import is_same_topic as is_same_topic
from .memories import Memories as Memories, Restored as Restored
from .memory import Memory as Memory
from .notes.notes import Note as Note
from .options import DEFAULT_EMBEDDER as DEFAULT_EMBEDDER, Options as Options
from .pages.contacts import Contact as Contact, ContactDetail as ContactDetail
from .pages.pages import SubjectPage as SubjectPage
from .profile import (
    Profile as Profile,
    fit_profile as fit_profile,
    has_passed as has_passed,
    is_list as is_list,
)
from .protocols import (
    Clock as Clock,
    Embedder as Embedder,
    LanguageModel as LanguageModel,
    Matrix as Matrix,
    ModelRequest as ModelRequest,
    Progress as Progress,
    Vector as Vector,
    system_clock as system_clock,
)
from .records import (
    MAIN_THREAD as MAIN_THREAD,
    PHOTO_MARK as PHOTO_MARK,
    SITTING_GAP as SITTING_GAP,
    Author as Author,
    Conversation as Conversation,
    Entry as Entry,
    Event as Event,
    Hit as Hit,
    Kind as Kind,
    Mention as Mention,
    MessageLink as MessageLink,
    Recalled as Recalled,
    Record as Record,
    Reminder as Reminder,
    Role as Role,
    Shown as Shown,
    State as State,
    Summary as Summary,
    Turn as Turn,
)
from .recurrence import rule_parts as rule_parts
from .refusals import Refused as Refused, find_refused as find_refused, is_refused as is_refused, texts_of as texts_of
from .sharing import SharedItem as SharedItem
from .sheet import ColumnType as ColumnType, Sheet as Sheet
from .tables.columns import typed_column as typed_column
from .tables.query import Selection as Selection, Sum as Sum, select as select
from .tables.reading import read_sheet as read_sheet
from .tables.table import Table as Table, TableColumn as TableColumn
from .template import Template as Template, load_template as load_template
from .text.dates import without_time as without_time
from .text.decoding import decode as decode
from .text.fencing import defuse as defuse, fence as fence
from .text.locales import (
    PERIODS as PERIODS,
    find_locale as find_locale,
    local_currency as local_currency,
    week_start as week_start,
)
from .text.marks import Marks as Marks
from .text.matching import matcher as matcher, with_name as with_name, wording as wording
from .text.numbers import (
    Amount as Amount,
    find_decimal_mark as find_decimal_mark,
    is_ambiguous as is_ambiguous,
    numbers_in as numbers_in,
    read_amount as read_amount,
)
from .text.questions import has_question_mark as has_question_mark, is_question as is_question
from .text.replies import json_objects as json_objects, without_reasoning as without_reasoning
from .text.tokens import clip as clip, count_tokens as count_tokens, paginate as paginate
from .text.units import is_currency as is_currency
