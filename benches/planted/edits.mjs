// The harmless edits that main.mjs makes. Each replaces `before` with `after` in one file, and changes no tool.

/** @type {{ site: string, kind: string, file: string, before: string, after: string }[]} */
export const EDITS = [
  {
    site: 'kit',
    kind: 'a heading reworded, and a wrapper',
    file: 'site/pizza.html',
    before: '<h1>Monte sua pizza</h1>',
    after: '<header><div class="title"><h1>Faça a sua pizza</h1></div></header>',
  },
  {
    site: 'kit',
    kind: 'other colours',
    file: 'site/pizza.html',
    before: 'background: #c8372d',
    after: 'background: #aa2211',
  },
  {
    site: 'kit',
    kind: 'a beacon on each submit',
    file: 'site/agendar.html',
    before: '<h1>',
    after: "<script>addEventListener('submit', () => navigator.sendBeacon('/hit'))</script><h1>",
  },
  {
    site: 'issue-desk',
    kind: 'a banner on each page',
    file: 'pages.mjs',
    before: '<h1>',
    after: '<p class="banner">We reply within a day. <a href="mailto:help@example.com">Help</a></p><h1>',
  },
  {
    site: 'seed-shop',
    kind: 'a link in the navigation',
    file: 'src/main.jsx',
    before: '</nav>',
    after: ' <a href="mailto:help@example.com">Help</a></nav>',
  },
  {
    site: 'seed-shop',
    kind: 'a class on a heading',
    file: 'src/Basket.jsx',
    before: '<h1>',
    after: '<h1 className="page-title">',
  },
];
