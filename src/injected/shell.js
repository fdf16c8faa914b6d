// Makes the headless shell answer as a full browser does, so that a verdict does not depend on which is installed.

function answerAsFullBrowser() {
  // Only a full browser has this object.
  if ('chrome' in window || !isSecureContext || window !== top) return;
  // The shell says that notifications were denied, though nobody has been asked.
  intercept(Reflect.get(window, 'Notification'), 'permission', () => 'default', 'get');
  intercept(Navigator.prototype, 'pdfViewerEnabled', () => true, 'get');
}
