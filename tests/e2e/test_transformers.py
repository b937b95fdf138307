"""Rules of transformers and scripts that no conformance case pins."""

import json
from xml.sax.saxutils import quoteattr

import pytest

from tests.harness import wait_until


@pytest.fixture
def run(dihd, home, sqlite_db):
    """Runs an entity over one query, and gives the result and the documents."""

    def add_core(query, transformer, inside="", script="", attributes=""):
        home.add_core(
            "core",
            f"<dataConfig>{sqlite_db.data_source_xml}\n<script><![CDATA[{script}]]></script>"
            f'<document><entity name="r" query={quoteattr(query)} transformer="{transformer}" '
            f"{attributes}>{inside}</entity></document></dataConfig>",
        )

    def run(*arguments, **options):
        add_core(*arguments, **options)
        result = dihd.run("--json", "core", "full-import", "debug=true", "dryRun=true")
        return result, json.loads(result.stdout)["details"].get("documents", [])

    run.add_core = add_core
    return run


def scripted(run, body, query="select 1 as id"):
    script = f"function f(row, context) {{ {body}; return row; }}"
    result, documents = run(query, "script:f", script=script)
    assert result.returncode == 0, result.output
    return documents


def test_a_script_that_names_no_function_is_told_how_to(run, dihd):
    result, _ = run("select 1 as id", "script", script="function f(row) { return row; }")
    for refusal in (result, dihd.check("--offline")):
        assert (refusal.returncode, "script:FUNCTION" in refusal.output) == (1, True)


FIELDS = [
    ("Regex", r'regex="(\d+)" groupNames="out"', "no 42", "42"),
    ("Regex", 'sourceColName="V" splitBy=""', "aé", ["a", "é"]),
    ("Regex", 'sourceColName="v" regex="${r.id}" replaceWith="#${r.id}"', "a1", "a#1"),
    ("NumberFormat", 'formatStyle="number" locale="fr-FR"', "-1\u00a0234,5", -1234.5),
    ("NumberFormat", 'formatStyle="currency" locale="de-DE"', "1.099,95 €", 1099.95),
    ("NumberFormat", 'formatStyle="number"', "9,007,199,254,740,993.00", 9007199254740993),
    ("NumberFormat", 'formatStyle="percent"', "57%", 0.57),
    ("NumberFormat", 'formatStyle="number"', "1.5E3", 1500),
]


@pytest.mark.parametrize(("name", "attributes", "value", "expected"), FIELDS)
def test_a_field_is_transformed(run, name, attributes, value, expected):
    source = "" if "sourceColName" in attributes else 'sourceColName="v"'
    field = f'<field column="out" {source} {attributes}/>'
    _, documents = run(f"select 1 as id, '{value}' as v", f"{name}Transformer", field)
    assert documents[0]["out"] == expected


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<!DOCTYPE html><?pi?>a<SPAN class=x>b</SPAN><o:p>c", "ab\nc"),
        ("a<SCRIPT>if (1<2) x()</SCRIPT >b<script/>c", "a\nb\nc"),
        ("x<y and &amp &#xD83D;&#xDE00; &AMP; &#0;", "x<y and &amp 😀 & &#0;"),
        (
            "a< p>b</ p><é>c < 1 > <http://a.b/c> <?x a>b ?>",
            "a\nb\n\nc < 1 > <http://a.b/c> <?x a>b ?>",
        ),
        ('<script><!-- "</script>" --></script>a', "\na"),
        ('<a href="open>b</a> <me@example.org>', "b <me@example.org>"),
    ],
)
def test_markup_goes_and_text_stays(run, html, text):
    field = '<field column="v" stripHTML="true"/>'
    _, documents = run(f"select 1 as id, '{html}' as v", "HTMLStripTransformer", field)
    assert documents[0]["v"] == text


EXPRESSIONS = {
    "'a.b'.replaceAll('\\\\p{Punct}', '-') + 'ab'.length() + '.length()'": "a-b2.length()",
    "'ab'.equals('ab') && 'ab'.matches('a.') && !'abc'.matches('a.') && 'ab'.contains('b')": True,
    "'😀'.length + '😀é'.replaceAll('é', '!')": "2😀!",
    "'hello'.hashCode()": 99162322,
    "new java.lang.StringBuilder('a').append(1).insert(0, '>').deleteCharAt(1)": ">1",
    "java.lang.String.format('%05d|%-3s|%,.2f', -42, 'a', 1234.5)": "-0042|a  |1,234.50",
    "java.lang.Integer.parseInt('12') + new java.lang.Double('0.5').doubleValue()": 12.5,
    "java.lang.Long.toString(new java.lang.Long('9007199254740993').longValue())": (
        "9007199254740993"
    ),
    "java.lang.String.format('%,d', java.lang.Long.parseLong('9007199254740993'))": (
        "9,007,199,254,740,993"
    ),
    "new java.lang.String('é'.getBytes('UTF-8'), 'ISO-8859-1')": "Ã©",
    "new (Java.type('java.util.TreeSet'))(['b', 'a', 'b'])": ["a", "b"],
    "String(Packages.java.util.Arrays.asList(1, 2))": "[1, 2]",
    "new java.text.SimpleDateFormat('d MMMM', java.util.Locale.GERMAN)"
    ".format(new java.text.SimpleDateFormat('yyyyMMdd').parse('20200301'))": "1 März",
    "String(new java.util.GregorianCalendar(2020, 1, 29).getTime())": (
        "Sat Feb 29 00:00:00 UTC 2020"
    ),
    "new java.lang.String('abc'.getBytes(), 1, 2, 'UTF-8')": "bc",
    "String(new java.util.Date(0))": "Thu Jan 01 00:00:00 UTC 1970",
    "java.net.URLEncoder.encode('a b~é', 'UTF-8')": "a+b%7E%C3%A9",
    "java.util.Base64.getEncoder().encodeToString("
    "java.security.MessageDigest.getInstance('MD5').digest('a'.getBytes()))": (
        "DMF1ucDxtqgxw5niaXcmYQ=="
    ),
    "'a|b||'.split('\\\\|').concat('c, d;e'.split('[,;] ?'), 'f.g'.split('.'))": list("abcdefg"),
    "new java.math.BigDecimal('0.1').add(new java.math.BigDecimal('-0.25')).multiply(3)": "-0.45",
    "'2.345'.setScale(2, java.math.RoundingMode.HALF_EVEN) + 1": 3.34,
    "java.math.BigDecimal.TEN.divide(3, 4, java.math.BigDecimal.ROUND_UP)": "3.3334",
    "java.math.BigDecimal.valueOf(1200, 2).divide(8).toPlainString()": "1.50",
    "new java.math.BigInteger('18446744073709551616').divide(-3)": "-6148914691236517205",
    "java.lang.String.format('%032x', new java.math.BigInteger(1,"
    "java.security.MessageDigest.getInstance('MD5').digest('a'.getBytes())))": (
        "0cc175b9c0f1b6a831c399e269772661"
    ),
    "org.apache.commons.codec.digest.DigestUtils.md5Hex('a').slice(0, 6)": "0cc175",
    "[-1234.5, 0.125, 0.15].map(new java.text.DecimalFormat('$#,##0.0#').format)": [
        "-$1,234.5",
        "$0.12",
        "$0.15",
    ],
    "new java.text.DecimalFormat('#.#').format(0.15)": "0.1",
    "new java.text.DecimalFormat('000%').format(.5)": ("050%"),
    "java.text.Normalizer.normalize('é', java.text.Normalizer.Form.NFD).length": 2,
    "org.apache.commons.lang3.StringUtils.stripAccents('Été')": "Ete",
    "org.apache.commons.lang.StringEscapeUtils.unescapeHtml('&eacute;&#x1F600;&no;')": "é😀&no;",
    "new java.util.StringTokenizer('a,,b-c', ',-').countTokens()": 3,
    "new java.net.URL('https://u@example.org:8/a?b').getHost()": "example.org",
    "java.lang.reflect.Array.newInstance(java.lang.String, 2).length": 2,
    "context.replaceTokens('${r.id}:${r.none}') + context.getAllEntityFields().size()": "1:0",
}


def test_scripts_have_the_java_methods_that_people_use(run):
    body = ";".join(f"row.put('v{i}', {code})" for i, code in enumerate(EXPRESSIONS))
    [document] = scripted(run, body)
    assert {code: document.get(f"v{i}") for i, code in enumerate(EXPRESSIONS)} == EXPRESSIONS


def test_scripts_may_use_the_syntax_of_java_engines(run):
    body = r"""
        load('nashorn:mozilla_compat.js');
        importPackage(java.util); importClass(java.util.regex.Pattern);
        var found = new ArrayList();
        row.put('found', found);
        var m = Pattern.compile('X(\\d)', Pattern.CASE_INSENSITIVE).matcher('😀x1 x2');
        while (m.find()) found.add(m.group(1) + '@' + m.start());
        for each (var key in row.keySet()) found.add(key);
        var c = Calendar.getInstance(); c.set(2020, 0, 31); c.add(Calendar.MONTH, 1);
        row.day = c.get(Calendar.DAY_OF_MONTH) + row['id'];
        row.put('size', row.get('size') + row.size())
    """
    assert scripted(run, body, "select 1 as id, 10 as size") == [
        {"id": 1, "size": 14, "day": 30, "found": ["1@2", "2@5", "id", "size", "found"]}
    ]


def test_what_a_script_leaves_alone_stays_exact(run):
    query = "select 1 as id, 9007199254740993 as big, 'x😀' as word"
    assert scripted(run, "row.put('copy', row.get('big'))", query) == [
        {"id": 1, "big": 9007199254740993, "word": "x😀", "copy": "9007199254740993"}
    ]


def test_a_session_attribute_is_one_object_to_all_scripts(run):
    script = """
        function parent(row, context) {
            context.setSessionAttribute('seen', new java.util.ArrayList(), context.SCOPE_DOC);
            return row;
        }
        function child(row, context) {
            var seen = context.getSessionAttribute('seen', 'document');
            seen.add(row.get('n'));
            row.put('counts', seen.size());
            return row;
        }"""
    child = '<entity name="c" query="select 1 n union select 2" transformer="script:child"/>'
    _, documents = run("select 1 as id union select 2", "script:parent", child, script)
    assert [document["counts"] for document in documents] == [[1, 2], [1, 2]]


def test_an_entity_attribute_lasts_for_one_row_of_the_parent(run):
    script = """function count(row, context) {
        var count = context.getSessionAttribute('count', 'entity') + 1;
        context.setSessionAttribute('count', count, 'entity');
        row.put(context.getEntityAttribute('name') + '_count', count);
        return row;
    }"""
    rows = 'query="select 1 union select 2" transformer="script:count"'
    inside = f'<entity name="c" {rows}><entity name="g" {rows}/></entity>'
    _, documents = run("select 1 as id union select 2", "script:count", inside, script)
    assert documents[1]["r_count"] == 2
    assert documents[1]["c_count"] == [1, 2]
    assert documents[1]["g_count"] == [1, 2, 1, 2]


def test_a_script_that_answers_with_no_row_keeps_the_row(run):
    assert scripted(run, "row.put('v', 2); return true") == [{"id": 1, "v": 2}]


def test_a_pattern_keeps_only_the_items_of_a_list_that_match(run):
    fields = r'<field column="v" splitBy=","/><field column="v" regex="(\d+)"/>'
    query = "select 1 as id, 'a1,b' as v union select 2, 'a,b'"
    _, documents = run(query, "RegexTransformer", fields)
    assert [document.get("v") for document in documents] == ["1", None]


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        ("\n\nnew com.acme.Geocoder()", "com.acme.Geocoder is not available"),
        ("\n\nrow.get('none').trim()", "(data-config.xml:4)"),
        ("\nvar = 1", "(data-config.xml:3)"),
        ("var m = {}; m.self = m; row.put('m', m)", "does it hold itself"),
        ("return ['text']", "must return the row"),
        ("(function again() { return 1 + again(); })()", "RangeError"),
        ("new ArrayBuffer(1e9)", "MiB of memory"),
        ("for (;;) try { for (;;); } catch (e) {}", "does a loop never end"),
    ],
)
def test_a_faulty_script_fails_the_job_and_says_why(run, body, complaint):
    result, _ = run("select 1 as id", "script:f", script=f"function f(row) {{{body}; return row}}")
    assert result.returncode == 1
    assert complaint in result.output


@pytest.mark.parametrize("body", ["for (;;);", "/^(a|aa)+$/.test(new Array(99).join('a') + '!')"])
def test_abort_stops_a_script(dihd, run, body):
    run.add_core("select 1 as id", "script:f", script=f"function f() {{ print('begun'); {body} }}")
    daemon = dihd.serve()
    daemon.send("core", "full-import")
    wait_until(lambda: "begun" in daemon.log)
    daemon.send("core", "abort")
    assert "Aborted" in daemon.wait("core").messages


def test_a_script_sees_each_child_row_once_however_large_its_siblings(run, dihd):
    count = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 60)"
    children = """<entity name="counted" query="select ${r.id} as seen" transformer="script:f"/>
      <entity name="late" query="select hex(zeroblob((${r.id} > 30) * 500000)) as unused">
        <field column="unused" name="$unused"/></entity>"""
    script = "var rows = 0; function f(row) { row.put('seen', ++rows); return row; }"
    run.add_core(f"{count} select i as id from n", "", children, script)
    daemon = dihd.serve()
    daemon.complete("core")
    assert sorted(int(each["seen"][0]) for each in daemon.docs("core")) == list(range(1, 61))
