"""A bot on python-telegram-bot: telegram_library.py URL TOKEN.

It answers /start with a button, edits the message when that is pressed, and prints how each limit is refused.
"""

import asyncio
import sys
from collections.abc import Awaitable

from telegram import Bot, InlineKeyboardButton, InlineKeyboardMarkup, MessageEntity, Update
from telegram.constants import InlineKeyboardButtonLimit, MessageLimit
from telegram.error import TelegramError
from telegram.ext import Application, CallbackQueryHandler, ContextTypes, MessageHandler, filters

URL, TOKEN = sys.argv[1:]


def button(data: str) -> InlineKeyboardMarkup:
    return InlineKeyboardMarkup([[InlineKeyboardButton("Approve", callback_data=data)]])


async def refused(request: Awaitable[object]) -> None:
    try:
        await request
    except TelegramError as error:
        print(type(error).__name__, error)
    else:
        raise AssertionError("a request was not refused")


async def converse() -> int:
    """Runs the library's own polling loop until a button is pressed; returns the chat's id."""
    pressed = asyncio.get_running_loop().create_future()

    async def start(update: Update, _: ContextTypes.DEFAULT_TYPE) -> None:
        code = update.message.text.split()[1]
        text = f"😀 {code}"
        entities = MessageEntity.adjust_message_entities_to_utf_16(text, [MessageEntity("code", 2, len(code))])
        await update.message.reply_text(text, entities=entities, reply_markup=button("yes"))

    async def press(update: Update, _: ContextTypes.DEFAULT_TYPE) -> None:
        query = update.callback_query
        await query.answer("Thanks")
        await asyncio.sleep(1)
        await query.edit_message_text(f"Pressed {query.data}")
        await asyncio.sleep(1)
        await refused(query.edit_message_text(f"Pressed {query.data}"))
        pressed.set_result(update.effective_chat.id)

    application = Application.builder().token(TOKEN).base_url(f"{URL}/bot").build()
    application.add_handlers([MessageHandler(filters.TEXT, start), CallbackQueryHandler(press)])
    async with application:
        await application.start()
        await application.updater.start_polling()
        chat = await pressed
        await application.updater.stop()
        await application.stop()
    return chat


async def main() -> None:
    chat = await converse()
    async with Bot(TOKEN, base_url=f"{URL}/bot") as bot, Bot(TOKEN, base_url=f"{URL}/bot") as rival:
        await asyncio.sleep(1)
        longest_data = "d" * InlineKeyboardButtonLimit.MAX_CALLBACK_DATA
        await refused(bot.send_message(chat, "x" * (MessageLimit.MAX_TEXT_LENGTH + 1)))
        await refused(bot.send_message(chat, "x", reply_markup=button(longest_data + "d")))
        await bot.send_message(chat, "x" * MessageLimit.MAX_TEXT_LENGTH, reply_markup=button(longest_data))
        await refused(bot.send_message(chat, "too soon"))
        polls = [asyncio.create_task(refused(poller.get_updates(timeout=30))) for poller in (bot, rival)]
        (cut_off,), (waiting,) = await asyncio.wait(polls, return_when=asyncio.FIRST_COMPLETED)
        waiting.cancel()
        await cut_off
    await refused(Bot("1001:unknown", base_url=f"{URL}/bot").initialize())


asyncio.run(main())
