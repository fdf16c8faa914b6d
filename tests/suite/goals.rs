//! Which calls a generated gate makes, and what it says of those that it could not make.

use crate::{support::*, verdicts::fault_page};

const INIT: &str = "init site --explore --consent --timeout 30s";

/// Writes the gate on the healthy page, and gives what `run` says of the broken one.
fn assert_gate_catches(healthy: &str, broken: &str, words: &[&str]) {
    let project = Project::new();
    project
        .write("site/index.html", healthy)
        .run(INIT)
        .exits(0)
        .never_says(&["never succeeded"]);
    project.run("run --timeout 30s").exits(0);
    project
        .write("site/index.html", broken)
        .run("run --fail-fast --timeout 30s")
        .exits(1)
        .says(words);
}

fn assert_gate_catches_fault(name: &str, words: &[&str]) {
    let twin = |is_fixed| fault_page(name).replace("location.search.includes('fixed')", is_fixed);
    assert_gate_catches(&twin("true"), &twin("false"), words);
}

fn assert_gate_catches_edit(body: &str, (old, new): (&str, &str), tool: &str) {
    assert_gate_catches(&page(body), &page(&body.replace(old, new)), &[tool]);
}

#[test]
fn every_listed_key_is_read_and_every_field_is_searched() {
    assert_gate_catches_fault("cache-key-collides", &["`read_article`"]);
    assert_gate_catches_fault("search-misses-body", &["the transcript differs"]);
}

#[test]
fn a_row_is_named_in_each_way_and_an_addition_follows_a_removal() {
    assert_gate_catches_fault("wrong-row-shown", &["`show_facility` now shows"]);
    assert_gate_catches_fault("deleted-id-reused", &["`add_pedal`"]);
}

#[test]
fn a_failure_names_the_field_that_differs() {
    assert_gate_catches_fault("superseded-move-read-back", &["`constellation` is"]);
    assert_gate_catches_fault("masked-values-hide-a-change", &["`due_at` is"]);
}

const CINEMA: &str = r#"<ul><li>Tide Tables · Friday · 19:30<li>The Long Orchard · Saturday · 16:00<li>Paper Kites · Sunday · 21:15</ul><p id="seat"></p><script>
const text = description => ({ type: 'string', description });
const shows = [...document.querySelectorAll('li')].map(row => row.textContent);
tool('reserve_seat', ({ film, day, time }) => {
  if (!shows.includes([film, day, time].join(' · '))) throw Error('There is no such showing.');
  seat.textContent = `${film} at ${time}`;
  return 'Reserved.';
}, { ...acts, inputSchema: { type: 'object', required: ['film', 'day', 'time'], properties: { film: text('Its title.'), day: text('The day.'), time: text('When it begins.') } } });
</script>"#;

#[test]
fn values_that_the_page_lists_together_are_sent_together() {
    assert_gate_catches_edit(CINEMA, ("at ${time}", "at 12:00"), "`reserve_seat`");
}

const PARCELS: &str = r#"<p id="sent"></p><script>
const parcels = [{ id: 'p-1', code: 'AB12', name: 'Lamp' }, { id: 'p-2', code: 'CD34', name: 'Rug' }, { id: 'p-3', code: 'EF56', name: 'Vase' }];
const takes = (properties, required) => ({ inputSchema: { type: 'object', properties, required } });
const text = description => ({ type: 'string', description });
const find = test => parcels.find(test) ?? (() => { throw Error('No such parcel.'); })();
tool('list_parcels', () => ({ parcels }));
tool('get_parcel', ({ id, code }) => {
  if (!id === !code) throw Error('Give either an id or a code.');
  return find(parcel => parcel.id === id || parcel.code === code);
}, takes({ id: text('Its id.'), code: text('Its code.') }, []));
tool('send_parcels', ({ ids }) => (sent.textContent = ids.map(id => find(parcel => parcel.id === id).name).join(', '), 'Sent.'),
  { ...acts, ...takes({ ids: { type: 'array', items: { type: 'string' }, description: 'Ids from list_parcels.' } }, ['ids']) });
</script>"#;

#[test]
fn one_of_two_optional_parameters_is_enough() {
    assert_gate_catches_edit(PARCELS, (" || parcel.code === code", ""), "get_parcel");
}

#[test]
fn a_list_of_ids_has_more_than_one() {
    assert_gate_catches_edit(
        PARCELS,
        ("ids.map", "ids.slice(0, 1).map"),
        "`send_parcels`",
    );
}

const MAZE: &str = r#"<p id="place">Room 0</p><script>
const ways = ['north', 'east', 'south', 'west'];
const exits = Array.from({ length: 60 }, () => ways[Math.floor(Math.random() * 4)]);
let room = 0;
tool('move', ({ way }) => {
  if (way !== exits[room]) throw Error('A wall is in the way.');
  room += 1;
  place.textContent = `Room ${room}`;
  return { room };
}, { ...acts, inputSchema: { type: 'object', required: ['way'], properties: { way: { enum: ways, description: 'Where to.' } } } });
</script>"#;

#[test]
fn a_success_that_depends_on_chance_is_held_under_the_seed() {
    assert_gate_catches_edit(MAZE, ("room += 1", "room += 2"), "`move`");
}

#[test]
fn a_parameter_that_is_only_repeated_is_not_proven_until_an_example_shows_it() {
    let project = Project::new();
    project.page("index", r#"<script>
tool('get_fare', ({ zone, pass }) => ({ pass, fare: btoa(pass) === 'U0VOSU9S' ? 0 : zone * 2 }), { inputSchema: { type: 'object', required: ['zone'],
  properties: { zone: { type: 'integer', description: 'The zone.' }, pass: { type: 'string', description: 'A pass.' } } } });
</script>"#);
    project.run(INIT).exits(0).says(&[
        "1 partly verified (get_fare)",
        r#"examples: { get_fare: [{ zone: 1, pass: "…" }] }"#,
    ]);
    let coverage = &project.report("run --min-verified 100", 0)["coverage"][0];
    assert_eq!(
        (&coverage["verified"], &coverage["unproven_parameters"]),
        (&json!(true), &json!(["pass"]))
    );

    let config =
        project.read("webmcp-kit.yaml") + "examples: { get_fare: [{ zone: 1, pass: SENIOR }] }\n";
    project
        .write("webmcp-kit.yaml", config)
        .run("init --explore --only get_fare")
        .exits(0)
        .never_says(&["partly"]);
}

#[test]
fn a_tool_of_several_pages_has_a_second_scenario_only_where_it_answers_otherwise() {
    let project = Project::new();
    let shared = "<a href=hours.html>Hours</a><script>tool('get_phone', () => '555-0100'); tool('get_path', () => location.pathname);";
    project.page("index", &format!("{shared}</script>"));
    project.page(
        "hours",
        &format!("{shared} tool('get_hours', () => '9 to 5');</script>"),
    );
    project.run(INIT).exits(0);
    let count = |tool: &str| {
        project
            .files("scenarios")
            .iter()
            .filter(|file| file.contains(tool))
            .count()
    };
    assert_eq!((count("get_phone"), count("get_path")), (1, 2));
}

const QUEUE: &str = r#"<p id="count">2</p><script>
const levels = ['high', 'low'];
let jobs = [{ name: 'Fix the gate', level: 'high' }, { name: 'Oil the hinge', level: 'low' }];
const level = { enum: levels, description: 'How urgent it is.' }, name = { type: 'string', description: 'What to do.' };
tool('list_jobs', () => ({ jobs }));
tool('add_job', job => (jobs.push(job), count.textContent = jobs.length, 'Added.'),
  { ...acts, inputSchema: { type: 'object', required: ['name', 'level'], properties: { name, level } } });
const rank = job => levels.indexOf(job.level);
tool('sort_jobs', () => (jobs = jobs.toSorted((a, b) => rank(a) - rank(b)), localStorage.sorted = 'yes', 'Sorted.'), acts);
</script>"#;

#[test]
fn a_list_is_sorted_once_its_rows_differ_and_a_count_may_gain_a_unit_but_no_sign() {
    let project = Project::new();
    project.page("index", QUEUE).run(INIT).exits(0);
    let run_with = |old, new| {
        project
            .page("index", &QUEUE.replace(old, new))
            .run("run --timeout 30s")
    };
    run_with("= jobs.length", "= jobs.length + ' jobs'").exits(0);
    run_with("= jobs.length", "= -jobs.length + ' jobs'")
        .exits(1)
        .says(&["`add_job` now shows"]);
    run_with("rank(a) - rank(b)", "0")
        .exits(1)
        .says(&["FAIL scenarios/in-turn-add_job-sort_jobs.yaml"]);
}

const STALL: &str = r#"<p id="basket"></p><script>
const goods = ['Kale', 'Leeks', 'Peas', 'Beets', 'Chard', 'Sorrel', 'Dill'].map((name, n) => ({ id: `g-${n}`, name, fresh: name !== 'Dill' }));
tool('list_goods', () => ({ goods }));
tool('buy', ({ id }) => {
  const good = goods.find(good => good.id === id);
  if (!good) throw Error('No such thing.');
  if (!good.fresh) throw Error('That has wilted.');
  basket.textContent = good.name;
  return 'Bought.';
}, { ...acts, inputSchema: { type: 'object', required: ['id'], properties: { id: { type: 'string', description: 'An id from list_goods.' } } } });
</script>"#;

#[test]
fn a_row_in_another_state_is_tried() {
    assert_gate_catches_edit(STALL, ("!good.fresh", "false"), "`buy`");
}

const DIG: &str = r#"<p id="found"></p><script>
const finds = () => Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`layer${n}`, Math.random() < 0.15 ? 'coin' : 'soil']));
const plots = Array.from({ length: 9 }, finds);
tool('dig', ({ plot }) => (found.textContent = `Plot ${plot}`, plots[plot]),
  { ...acts, inputSchema: { type: 'object', required: ['plot'], properties: { plot: { type: 'integer', minimum: 0, maximum: 8, description: 'Which.' } } } });
</script>"#;

#[test]
fn data_that_each_seed_deals_anew_is_held_under_one_seed() {
    assert_gate_catches_edit(DIG, ("plots[plot]", "plots[0]"), "`dig`");
}

const INBOX: &str = r#"<table><thead><tr><th>Subject<th>Sent</thead><tbody></tbody></table><script>
const mails = [{ subject: 'Seed order', sent: '3 days ago' }], ages = ['now', 'a second ago', '2 seconds ago'];
const age = mail => mail.sent ?? ages[crypto.getRandomValues(new Uint8Array(1))[0] % 3];
const draw = () => document.querySelector('tbody').innerHTML = mails.map(mail => `<tr><td>${mail.subject}<td>${age(mail)}`).join('');
tool('add_mail', ({ subject }) => (mails.unshift({ subject }), draw(), 'Added.'),
  { ...acts, inputSchema: { type: 'object', required: ['subject'], properties: { subject: { type: 'string', description: 'What about.' } } } });
draw();
</script>"#;

#[test]
fn rows_with_one_name_and_ages_in_seconds_leave_a_gate_steady() {
    let project = Project::new();
    project
        .page("index", INBOX)
        .run(INIT)
        .exits(0)
        .never_says(&["no snapshot"]);
    for _ in 0..3 {
        project.run("run --filter add_mail").exits(0);
    }
    project
        .edit("site/index.html", "draw(), 'Added.'", "'Added.'")
        .run("run")
        .exits(1)
        .says(&["`add_mail` no longer"]);
}

const LOG_VIEWER: &str = r#"<h1>Traffic overview</h1><button>Export summary</button><p id="found"></p><script>
const visits = [{ path: '/pricing', agent: 'Curious robot' }, { path: '/about', agent: 'Patient browser' }, { path: '/pricing/teams', agent: 'Patient browser' }];
tool('list_agents', () => ({ visits: visits.map(({ agent, path }) => ({ name: agent, path })) }));
tool('filter_visits', ({ search }) => {
  found.textContent = `${visits.filter(visit => visit.path.includes(search.toLowerCase())).length} of 3`;
  return 'Applied.';
}, { ...acts, inputSchema: { type: 'object', required: ['search'], properties: { search: { type: 'string', description: 'What to look for.' } } } });
</script>"#;

#[test]
fn the_search_in_capitals_uses_a_word_that_finds_something() {
    assert_gate_catches_edit(LOG_VIEWER, (".toLowerCase()", ""), "`filter_visits`");
}

const TASKS: &str = r#"<ul></ul><script>
let tasks = [{ id: 't1', title: 'Fix the gate', size: 'large', tags: [] }, { id: 't2', title: 'Water the beans', size: 'medium', tags: [] }, { id: 't3', title: 'Sweep the path', size: 'small', tags: [] }];
const sizes = ['large', 'medium', 'small'];
const takes = properties => ({ ...acts, inputSchema: { type: 'object', properties, required: Object.keys(properties) } });
const text = description => ({ type: 'string', description });
const draw = () => document.querySelector('ul').replaceChildren(...tasks.map(task => Object.assign(document.createElement('li'), { textContent: [task.title, ...task.tags].join(' ') })));
draw();
tool('list_tasks', () => ({ tasks }));
tool('add_tag', ({ id, tag }) => {
  const task = tasks.find(task => task.id === id);
  if (!task) throw Error('No such task.');
  return task.tags.push(tag), draw(), { id };
}, takes({ id: text('Its id.'), tag: text('The tag.') }));
tool('create_task', ({ title, size }) => (tasks.push({ id: `t${tasks.length + 1}`, title, size, tags: [] }), draw(), tasks.at(-1)),
  takes({ title: text('Its title.'), size: { enum: sizes, description: 'Its size.' } }));
tool('sort_tasks', () => (tasks.sort((a, b) => sizes.indexOf(a.size) - sizes.indexOf(b.size)), draw(), 'Sorted.'), acts);
</script>"#;

#[test]
fn a_list_that_starts_sorted_is_sorted_after_rows_were_added() {
    assert_gate_catches_edit(
        TASKS,
        ("indexOf(a.size)", "indexOf(b.size)"),
        "in-turn-create_task",
    );
}

/// A filter that a call leaves out keeps its value.
const CABINS: &str = r#"<ul></ul><script>
const cabins = [{ name: 'Birch Lodge', price: 120, extras: ['sauna'] }, { name: 'Pine Hut', price: 80, extras: ['stove'] }, { name: 'Fjord House', price: 200, extras: ['jetty'] }, { name: 'Moor Barn', price: 150, extras: ['garden'] }];
const filters = {};
const shown = () => cabins.filter(cabin => cabin.price <= (filters.max_price ?? Infinity) && (!filters.extra || cabin.extras.includes(filters.extra))).map(({ name, price }) => ({ name, price }));
const draw = () => document.querySelector('ul').replaceChildren(...shown().map(cabin => Object.assign(document.createElement('li'), { textContent: cabin.name })));
draw();
tool('list_cabins', () => ({ cabins: shown() }));
tool('set_filters', input => (Object.assign(filters, input), draw(), 'Set.'), { ...acts, inputSchema: { type: 'object', properties: {
  max_price: { type: 'number', description: 'The highest price.' },
  extra: { enum: ['sauna', 'stove', 'jetty', 'garden'], description: 'What it must have.' } } } });
</script>"#;

#[test]
fn a_filter_is_tried_where_no_earlier_call_has_emptied_the_list() {
    assert_gate_catches_edit(
        CABINS,
        ("extras: ['garden']", "extras: []"),
        "`list_cabins`",
    );
}
