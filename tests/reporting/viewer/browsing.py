"""What the browser tests look at, and a link to the viewer that can be slow or broken."""


def selected(page):
    return page.locator(".row[aria-selected=true]")


def pressed(page):
    return page.locator(".classification-form [aria-pressed=true]")


class Link:
    """Holds the page's next requests for one address, until the test lets them through or fails them."""

    def __init__(self, page, name, method="GET"):
        self._page, self._method, self._held = page, method, []
        self.is_slow = True
        page.route(f"**/0/{name}*", self._arrive)

    def _arrive(self, route):
        if self.is_slow and route.request.method == self._method:
            self._held.append(route)
        else:
            route.fallback()

    def next(self):
        """The oldest request that is held. Later ones go straight through."""
        while not self._held:
            self._page.wait_for_timeout(10)
        self.is_slow = False
        return self._held.pop(0)
