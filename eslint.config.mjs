import js from '@eslint/js';
import html from 'eslint-plugin-html';
import globals from 'globals';

export default [
  { ignores: ['target', '**/dist'] },
  js.configs.recommended,
  { linterOptions: { reportUnusedDisableDirectives: 'error' }, rules: { eqeqeq: ['error', 'smart'], 'prefer-const': 'error' } },
  { files: ['**/*.{mjs,cjs}', 'examples/*/*.js'], languageOptions: { globals: globals.node } },
  { files: ['tests/steady/**/*.js', 'examples/*/public/*.js'], languageOptions: { globals: globals.browser } },
  // These are joined into one script, so it is the type checker that resolves their names.
  { files: ['src/injected/*.js'], languageOptions: { sourceType: 'script' }, rules: { 'no-undef': 'off' } },
  { files: ['**/*.html'], plugins: { html }, languageOptions: { globals: globals.browser } },
  // These pages reach elements by their ids, and some swallow an error or use a missing value as their fault.
  {
    files: ['tests/faults/*.html'],
    rules: { 'no-empty': ['error', { allowEmptyCatch: true }], 'no-undef': 'off', 'no-unassigned-vars': 'off' },
  },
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
