"""`/share`: a member links a group to their private chat, to see its lists and plans there and add to them."""

from bot.accounts.links import Link
from bot.chat.context import Chat
from bot.chat.feature import ButtonHandler, Command, Feature, JobHandler, RunsIn
from bot.chat.services import Services
from bot.common.linked_group import SHARE, linked_group
from bot.common.list_changes import PLANS_CHANGED
from bot.errors import UsageError
from bot.features.sharing import prompt
from bot.locales import N_, _
from bot.queue.jobs import Job
from bot.screen import Button, Notice

LEFT = "left"  # what the Telegram channel queues when a member leaves, behind any /share of theirs that still waits
WAS_LINKED = "linked"  # its argument, if the channel has ended their link


async def share(chat: Chat, _arguments: str) -> None:
    await (_switch(chat) if chat.in_group else _explain(chat))


async def _switch(chat: Chat) -> None:
    services, incoming, person = chat.services, chat.incoming, chat.incoming.person
    if person.id < 0:
        raise UsageError(_("I cannot tell who you are. Send /share under your own name, not as the group."))
    if not await services.access.allows(str(person.id)):
        raise UsageError(
            _("This bot is private. To ask its owner for access, give them your id: {id}").format(id=person.id)
        )
    link = before = await services.groups.links.of(person.id)
    if not link or link.origin != incoming.origin:
        is_linked = bool(link and link.active and link.memory_id == chat.memory.id)
        channel = services.notifier.channel
        membership = await channel.membership(incoming.address.chat, person.id) if channel else None
        members = membership.members if membership else None
        link = Link(chat.memory.id, not is_linked, incoming.origin, incoming.at, members)
        await services.groups.links.put(person.id, link)
    if not link.active:
        return await chat.say(
            _("{name}, this group is no longer linked to your private chat.").format(name=person.name)
        )
    text = _(
        "{name}, this group is now linked to your private chat with me. There you can see its lists and plans, and add "
        "to them. Only the items that you name come here. To unlink it, send /share again."
    ).format(name=person.name)
    await chat.say(text)
    if before and before.active and before.memory_id != link.memory_id:
        await _tell_of_replaced_link(chat, before)


async def _tell_of_replaced_link(chat: Chat, old: Link) -> None:
    """In private, since this group need not know of the other."""
    channel, group = chat.services.notifier.channel, await chat.services.groups.of_memory(old.memory_id)
    if channel and group and (screen := await channel.reach(str(chat.incoming.person.id))):
        text = _("One group can be linked at a time, so “{group}” no longer is.")
        await screen.show(Notice(text.format(group=group.title)))


async def _explain(chat: Chat) -> None:
    async with linked_group(chat) as group:
        if not group:
            return await chat.say(_("To see a group's lists and plans here, add me to it and send /share there."))
    text = _("“{group}” is linked to this chat. /list shows its lists. Only the items that you name go there.")
    await chat.say(text.format(group=group.title), [Button(_("Unlink"), f"unshare {group.memory.id}")])


async def unlink(chat: Chat, memory_id: str) -> None:
    await chat.services.groups.links.end(person=chat.incoming.person.id, memory_id=memory_id)
    await chat.say(_("The group is no longer linked to this chat."), in_place=True)


async def left(chat: Chat, arguments: str) -> None:
    services, person = chat.services, chat.incoming.person.id
    has_ended = await services.groups.links.end(person=person, memory_id=chat.memory.id)
    group = await services.groups.of_memory(chat.memory.id)
    if not (group and (has_ended or arguments == WAS_LINKED)):
        return
    async with services.memories.open(str(person)) as memory, services.notifier.reach(memory) as screen:
        if screen:
            text = _("You are no longer in “{group}”, so it is no longer linked to this chat. Your items stay there.")
            await screen.show(Notice(text.format(group=group.title)))


async def follow_plans(job: Job, services: Services) -> None:
    """Treat a plan from a private chat as one that the group has just told, which may bring an offer to remind."""
    async with services.memories.open(job.memory_id) as memory, services.notifier.reach(memory) as screen:
        for feature in services.features.all:
            if feature.after_learning:
                await feature.after_learning(memory, screen, services)


FEATURE = Feature(
    commands=[Command(SHARE, share, N_("In a group: use its lists in your private chat"))],
    buttons=[ButtonHandler("unshare", unlink), ButtonHandler(LEFT, left)],
    prompt_section=prompt.section,
    agenda=prompt.agenda,
    jobs=[JobHandler(PLANS_CHANGED, follow_plans, RunsIn.TELEGRAM)],
)
