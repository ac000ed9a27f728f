"""Work the lab as a user does."""

from tests.viewer.driving import Button, settle


def pick(qtbot, room, button, words):
    menu = room.menus.buttons[button].menu()
    menu.aboutToShow.emit()
    actions = [each for top in menu.actions() for each in (top.menu().actions() if top.menu() else [top])]
    next(each for each in actions if each.text().startswith(words)).trigger()
    settle(qtbot, room.window())


def click_stage(qtbot, room, name):
    strip = room.filmstrip
    strip.scrollToItem(item := strip.item(strip.ids.index(name)))
    qtbot.mouseClick(strip.viewport(), Button.LeftButton, pos=strip.visualItemRect(item).center())
    settle(qtbot, room.window())


def dial(room, name):
    return next(each for each in room.sliders.dials.values() if each.parameter.name == name)
