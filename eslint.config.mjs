import js from '@eslint/js';
import html from 'eslint-plugin-html';
import globals from 'globals';

export default [
  { ignores: ['target', '**/dist'] },
  js.configs.recommended,
  { linterOptions: { reportUnusedDisableDirectives: 'error' }, rules: { eqeqeq: ['error', 'smart'], 'prefer-const': 'error' } },
  { files: ['**/*.{mjs,cjs}', 'examples/*/*.js'], languageOptions: { globals: globals.node } },
  // Some of its functions run in the page.
  { files: ['src/mcp/journal.cjs'], languageOptions: { globals: globals.browser } },
  // These are joined into one script, so it is the type checker that resolves their names.
  { files: ['src/injected/*.js'], languageOptions: { sourceType: 'script' }, rules: { 'no-undef': 'off' } },
  { files: ['**/*.html'], plugins: { html }, languageOptions: { globals: globals.browser } },
  // Swallowing an error is the fault that some of these pages show.
  { files: ['tests/faults/*.html'], rules: { 'no-empty': ['error', { allowEmptyCatch: true }] } },
  // Their top-level names are called from Rust, or from scenarios.
  {
    files: ['src/injected/*.js', 'kit/platform/*.html'],
    languageOptions: { sourceType: 'script' },
    rules: { 'no-unused-vars': ['error', { vars: 'local' }] },
  },
  {
    files: ['examples/*/src/*.{js,jsx}'],
    languageOptions: { globals: globals.browser, parserOptions: { ecmaFeatures: { jsx: true } } },
  },
];
