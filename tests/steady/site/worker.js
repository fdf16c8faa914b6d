// An empty service worker is enough to become ready.
