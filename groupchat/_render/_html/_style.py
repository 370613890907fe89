"""The style sheet of every HTML view.

Each colour is mixed from the text colour of the host, and no background is opaque. So the view
follows any theme, JupyterLab's, VS Code's or the browser's, without knowing which it is in.
"""

# No green, amber or red: those are verdicts.
COLOURS = ("#3b82f6", "#c84fd6", "#0fa3b1", "#8b6cf6", "#e0709a", "#a5835a")

CSS = """
.gc{--c:#8a8f98;--line:color-mix(in srgb,currentColor 16%,transparent);
--wash:color-mix(in srgb,currentColor 5%,transparent);
font:14px/1.5 Inter,system-ui,sans-serif;max-width:56em;overflow-wrap:anywhere;text-align:left}
.gc *{box-sizing:border-box}
.gc .gc-good{--c:#16a34a}.gc .gc-warn{--c:#d97706}.gc .gc-bad{--c:#e5484d}
.gc .gc-quiet{--c:#8a8f98}
.gc .gc-dim{opacity:.72;font-size:.88em;font-weight:400}
.gc .gc-name,.gc .gc-badge{color:color-mix(in srgb,var(--c) 68%,currentColor);font-weight:600}
.gc .gc-badge{background:color-mix(in srgb,var(--c) 16%,transparent);border-radius:1em;
padding:.1em .7em;font-size:.85em}
.gc .gc-head{display:flex;flex-wrap:wrap;align-items:baseline;gap:0 .6em}
.gc .gc-end{margin-left:auto}
.gc .gc-turn{border-radius:0 6px 6px 0;background:color-mix(in srgb,var(--c) 6%,transparent)}
.gc .gc-card{border:1px solid var(--line);border-radius:8px;margin:10px 0;padding:10px 14px}
.gc .gc-stop{border-color:color-mix(in srgb,var(--c) 55%,transparent);
background:color-mix(in srgb,var(--c) 9%,transparent)}
.gc .gc-stop .gc-name{font-size:1.15em}
.gc .gc-phase{border-bottom:1px solid var(--line);margin:18px 0 8px;padding-bottom:3px}
.gc .gc-aside{margin:3px 0 3px 15px;font-size:.9em}
.gc .gc-note{border:1px dashed var(--line);border-radius:6px;margin:6px 0;padding:4px 10px}
.gc .gc-warning{border-left:3px solid #d97706;margin-top:6px;padding-left:8px}
.gc .gc-raw{white-space:pre-wrap}
.gc .gc-text{overflow-x:auto}
.gc .gc-row{border-top:1px solid var(--line);margin-top:5px;padding-top:5px}
.gc .gc-text :is(p,ul,ol,pre,blockquote){margin:.35em 0}
.gc .gc-text :is(h1,h2,h3,h4,h5,h6){font-size:1.08em;margin:.5em 0 .2em;font-weight:600}
.gc .gc-text h1{font-size:1.25em}
.gc blockquote{border-left:3px solid var(--line);padding:0 .8em}
.gc code{font:.9em ui-monospace,monospace;background:var(--wash);color:inherit;padding:.1em .3em}
.gc pre{background:var(--wash);color:inherit;padding:.6em .8em;border-radius:6px;overflow:auto}
.gc pre code{background:none;padding:0}
.gc a{color:color-mix(in srgb,#3b82f6 68%,currentColor);text-decoration:underline}
.gc .gc-diff{background:var(--wash);border-radius:6px;margin:4px 0;padding:5px 10px;
font-size:.93em}
.gc ins{background:#16a34a38;text-decoration:underline #16a34a}
.gc del{background:#e5484d30}
.gc del+ins{margin-left:.25em}
.gc summary{cursor:pointer;display:list-item}
.gc .gc-fold>summary{padding:6px 0;border-top:1px solid var(--line)}
.gc .gc-scroll{overflow-x:auto}
.gc table{border-collapse:collapse;margin:8px 0;font-size:.93em;color:inherit;table-layout:auto;
font-variant-numeric:tabular-nums;overflow-wrap:break-word}
.gc table tbody tr:nth-child(n){background:none}
.gc.gc table tr :is(th,td){border-bottom:1px solid var(--line);padding:3px 10px;text-align:left;
vertical-align:top}
.gc.gc table tr .gc-figure{text-align:right;white-space:nowrap}
.gc.gc table.gc-chart tr td{border:0;padding:1px 10px 1px 0;vertical-align:middle}
.gc .gc-bar{border-radius:2px}
@media(max-width:480px){.gc.gc table tr :is(th,td){padding:3px;font-size:11px}}
.gc svg{display:block;width:100%;max-width:720px;height:auto;margin:4px 0}
"""

PAGE_CSS = """
:root{color-scheme:light dark}
body{margin:24px auto;padding:0 16px;max-width:816px;background:#fff;color:#1c2024}
@media(prefers-color-scheme:dark){body{background:#15171a;color:#e6e8eb}}
"""
