"""Drives the real program in tmux, on a server of the test's own."""
import os
import shlex
import subprocess
import time

from support import PROGRAM

PATIENCE = 60  # seconds; only a failure waits so long
SELECTED = "\x1b[48;5;25m"

# The shell outlives the program, and notes its status and the terminal's modes before and after.
WRAPPER = "trap : INT; stty -g >modes; {command}; status=$?; stty -g >>modes; echo \"exit $status\"; exec cat"


class Terminal:
    def __init__(self, perfsym):
        self.perfsym = perfsym

    def tmux(self, *arguments, check=True):
        env = {**self.perfsym.env, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh", "NO_COLOR": ""}
        env.pop("TMUX", None)
        return subprocess.run(["tmux", "-u", "-S", "socket", "-f", "/dev/null", *map(str, arguments)], env=env,
                              cwd=self.perfsym.folder, check=check, capture_output=True, text=True).stdout

    def shell(self, command, size=(80, 24)):
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", self.perfsym.folder, command)

    def start(self, *arguments, size=(80, 24), env=None, before="", until="? help"):
        settings = {"TERM": "xterm-256color", **(env or {})}
        words = ["env", *(f"{name}={value}" for name, value in settings.items()), PROGRAM, *arguments]
        command = "sh -c 'echo $$ >pid; exec \"$@\"' sh " + shlex.join(map(str, words))
        self.shell(WRAPPER.format(command=before + command), size)
        return self.wait(until)

    def screen(self, styled=False):
        return self.tmux("capture-pane", "-p", *["-e"] * styled)

    def wait(self, *wanted, styled=False):
        """The screen, once it has each text and satisfies each function, and has been drawn to the end."""
        deadline, last = time.monotonic() + PATIENCE, None
        while True:
            screen = self.screen(styled)
            if screen == last and all(want(screen) if callable(want) else want in screen for want in wanted):
                return screen
            assert time.monotonic() < deadline and "Sanitizer" not in screen, f"never came: {wanted}\n{screen}"
            last = screen
            time.sleep(0.005)

    def press(self, keys, *wanted):
        """`keys` are tmux's names, parted by spaces."""
        self.tmux("send-keys", "--", *keys.split())
        return self.wait(*wanted)

    def selects(self, text):
        """Waits until the highlighted part of the screen has the text."""
        self.wait(lambda screen: any(text in line.partition(SELECTED)[2].partition("\x1b[48")[0]
                                     for line in screen.splitlines()), styled=True)

    def click(self, x, y, release_x=None):
        self.tmux("send-keys", "-l", f"\x1b[<0;{x + 1};{y + 1}M\x1b[<0;{(release_x or x) + 1};{y + 1}m")

    def signal(self, number):
        os.kill(int((self.perfsym.folder / "pid").read_text()), number)

    def is_restored(self):
        before, after = (self.perfsym.folder / "modes").read_text().split()
        flags = self.tmux("display", "-p", "#{alternate_on}#{cursor_flag}#{mouse_any_flag}#{keypad_cursor_flag}")
        return before == after and flags == "0100\n"

    def close(self):
        left = self.tmux("capture-pane", "-p", "-S", "-", check=False)
        self.tmux("kill-server", check=False)
        assert "Sanitizer" not in left and "runtime error" not in left, left
