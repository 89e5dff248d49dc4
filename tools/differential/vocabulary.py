"""What generated SQL is made of: for each kind of value, its literals and the forms that give it.

In a form, <kind> stands for any expression of that kind, <kind!> for a literal, and <T> for one
kind throughout. Items are separated by ` ; ` or by line breaks.
"""


def items(text: str) -> list[str]:
    return [item.strip() for line in text.split("\n") for item in line.split(" ; ") if item.strip()]


def table(**texts: str) -> dict[str, list[str]]:
    return {kind: items(text) for kind, text in texts.items()}


# Each of these stands for one of the kinds that it lists.
FAMILIES = table(
    whole="byte ; short ; int ; int ; long ; long",
    num="whole ; whole ; dec ; dec ; dec ; double ; double ; float",
    time="date ; ts ; ts ; ntz",
    atom="num ; num ; num ; str ; str ; bool ; time ; time ; ym ; dt",
    arr="ints ; ints ; strs",
    ordered="atom ; atom ; atom ; atom ; arr ; rec",
    any="ordered ; ordered ; ordered ; ordered ; map",
    text="str ; numeral ; numeral ; daytext ; timetext",
)

# The literals of a kind have one type, but for `dec`, whose columns are cast to one.
LITERALS = table(
    bool="true ; false",
    byte="0Y ; 1Y ; -1Y ; 7Y ; 100Y ; 127Y ; -128Y",
    short="0S ; 2S ; -3S ; 255S ; 1000S ; 32767S",
    int="0 ; 1 ; -1 ; 2 ; 3 ; 5 ; -7 ; 10 ; 42 ; 100 ; 255 ; -1234 ; 99999 ; 2147483647",
    small="0 ; 1 ; 1 ; 2 ; 2 ; 3 ; 4 ; 5 ; 8 ; -1 ; -2 ; -3",
    long="""0L ; 1L ; -2L ; 15L ; 86400L ; 1717237230L ; -5000000000L ; 4111111111111111L
        9223372036854775807L""",
    dec="""0.0 ; 0.5 ; 1.5 ; 2.5 ; -2.5 ; 1.005 ; 10.00 ; 25.55 ; -0.01 ; 99.995 ; 1234.5678 ; 7BD
        0.000001 ; 123456789.12 ; -999999.999 ; 0.333333333333333333 ; 12345678901234567890.123""",
    double="""0D ; 1D ; -1D ; 0.1D ; 0.5D ; 2.5D ; -3.5D ; 1.005D ; 100D ; 1234.5678D ; 1e7 ; 1e-4
        1.23456789e12 ; 1e300 ; double('NaN') ; double('-inf')""",
    float="0F ; 1F ; 0.1F ; -2.5F ; 3.14159F ; 1e10F ; 1234.5F",
    fraction="0D ; 0.1D ; 0.25D ; 0.5D ; 0.9D ; 1D",
    str=r"""'' ; ' ' ; 'a' ; 'abc' ; 'ABC' ; 'a,b,,c' ; ' pad ' ; 'Hello World' ; 'aXbXc' ; 'b'
        'naïve café' ; 'ß' ; '日本語' ; '😀x' ; 'a.b-c_d' ; '4111-1111' ; 'a\tb\nc' ; '100%' ; ','
        'it\'s' ; 'k1:v1,k2:v2' ; 'x y+z&=/' ; 'ann@shop.example' ; 'abab'""",
    numeral="""'0' ; '1' ; '12' ; '-7' ; ' 42 ' ; '+5' ; '007' ; '1.5' ; '-0.50' ; '.5' ; '1.'
        '1e3' ; '1,000' ; '3000000000' ; 'NaN' ; 'Infinity' ; 'true' ; 'N' ; '1d' ; '0x1F'""",
    daytext="""'2024-02-29' ; '2023-02-29' ; '2024-1-5' ; '2024' ; '2024-03' ; '1999-12-31 x'
        '31/01/2024' ; '20240131' ; '05 Mar 2024' ; '0001-01-01' ; '9999-12-31'""",
    timetext="""'2024-06-01 10:20:30' ; '2024-06-01T10:20:30.123456Z' ; '2024-03-10 02:30:00'
        '2024-06-01 10:20:30+05:30' ; '2024-06-01 1:2:3' ; '2024-06-01 24:00:00'
        '2024-06-01 10:20' ; '1969-12-31 23:59:59.5' ; '2024-11-03 01:30:00 America/New_York'""",
    bin="X'' ; X'00' ; X'616263' ; X'C3A9' ; X'0102030405060708090A0B0C0D0E0F10'",
    date="""DATE'2024-02-29' ; DATE'2024-01-31' ; DATE'2023-12-31' ; DATE'1970-01-01'
        DATE'1969-07-20' ; DATE'2021-01-03' ; DATE'2024-03-10' ; DATE'2000-02-28'
        DATE'2099-11-30'""",
    ts="""TIMESTAMP'2024-06-01 10:20:30' ; TIMESTAMP'2024-02-29 23:59:59.999999'
        TIMESTAMP'1970-01-01 00:00:00' ; TIMESTAMP'1969-12-31 23:59:59.5'
        TIMESTAMP'2024-03-10 01:59:00' ; TIMESTAMP'2024-11-03 01:30:00'
        TIMESTAMP'2023-01-01 12:00:00.12'""",
    ntz="""TIMESTAMP_NTZ'2024-06-01 10:20:30' ; TIMESTAMP_NTZ'2024-03-10 02:30:00'
        TIMESTAMP_NTZ'1999-12-31 23:59:59.001'""",
    ym="""INTERVAL '0-1' YEAR TO MONTH ; INTERVAL '1-2' YEAR TO MONTH
        INTERVAL '-3-11' YEAR TO MONTH""",
    dt="""INTERVAL '1 02:03:04.5' DAY TO SECOND ; INTERVAL '-0 00:00:01' DAY TO SECOND
        INTERVAL '30 00:00:00' DAY TO SECOND ; INTERVAL '0 01:30:00' DAY TO SECOND""",
    ints="""array(1, 2, 3) ; array(3, 1, 2, 1) ; array(5) ; array(1, NULL, 1) ; array(-1, 0)
        CAST(array() AS ARRAY<INT>) ; array(NULL, 2, NULL)""",
    strs="array('a', 'b') ; array('b', NULL, 'a', 'b') ; array('') ; array('é', 'Z', 'abc')",
    map="map('a', 1, 'b', 2) ; map('b', 5, 'abc', NULL) ; CAST(map() AS MAP<STRING, INT>)",
    rec="""named_struct('n', 1, 's', 'a') ; named_struct('n', 1, 's', string(NULL))
        named_struct('n', -2, 's', 'b c')""",
    json=r"""'{"a":1,"b":"x"}' ; '{"a":{"b":[1,2.50,null]},"c":true}' ; '[1,2,3]' ; '{}' ; 'null'
        '[{"a":1},{"a":"two","b":1e2}]' ; '{"b":"2024-01-31","a":12345678901234567890}' ; '"12"'
        '{"a":-0.10,"b":null}' ; '{"a":1' ; '3.0' ; ' {"a" : "é\\n"} '
        '{"a":[],"b":[[1],[2]]}'""",
    csv="""'1,a' ; '2,"b,c"' ; ',' ; 'x,y' ; '3' ; '4,d,e' ; ' 5 , f '""",
    path="""'$' ; '$.a' ; '$.a' ; '$.b' ; '$.a.b' ; '$.a.b[1]' ; '$[0]' ; '$[1].a' ; "$['a']" """,
    regex=r"""'a' ; 'b+' ; '^a' ; 'c$' ; '[a-c]' ; '(a)(b)?' ; '\\d+' ; '\\s' ; '(\\w+) (\\w+)' ; ''
        '.' ; '(?i)x' ; ',' ; '[^a-z]+' ; 'a*' ; '(\\d{4})-' ; '\\p{L}+' ; 'a|b' ; '(?<=a).'""",
    like=r"'%' ; 'a%' ; '%c' ; '_b_' ; '%a%b%' ; '' ; '100\\%' ; 'A%' ; '__' ; '%é'",
    pattern="""'yyyy-MM-dd' ; 'yyyy-MM-dd HH:mm:ss' ; 'dd/MM/yyyy' ; 'yyyyMMdd' ; 'dd MMM yyyy'
        'yyyy-M-d' ; 'yyyy' ; 'yyyy-MM-dd H:m[:s]' ; "yyyy-MM-dd'T'HH:mm:ss.SSSSSSX"
        'yyyy-MM-dd HH:mm:ssXXX'""",
    layout="""'EEE, d MMMM yy' ; 'h:mm a' ; 'D Q' ; 'HH:mm:ss.SSS Z' ; 'EEEE' ; 'G y' ; 'kk KK'
        'QQQ VV' ; 'MM/dd xxx'""",
    zone="'UTC' ; 'Asia/Kolkata' ; 'America/New_York' ; '+05:30' ; 'Europe/London' ; 'PST'",
    unit="'year' ; 'MONTH' ; 'quarter' ; 'week' ; 'day' ; 'hour' ; 'minute' ; 'second' ; 'mm'",
    step="YEAR ; QUARTER ; MONTH ; WEEK ; DAY ; HOUR ; MINUTE ; SECOND",
    field="YEAR ; MONTH ; DAY ; HOUR ; MINUTE ; WEEK ; DOW ; DOY ; QUARTER ; YEAROFWEEK",
    picture="'999' ; '9,999.99' ; 'S999.9' ; '$99.00' ; '000' ; '999MI' ; '99999999PR' ; '0.99'",
    decimal="""DECIMAL(10,2) ; DECIMAL(18,4) ; DECIMAL(38,10) ; DECIMAL(38,18) ; DECIMAL(5,0)
        DECIMAL(20,6) ; DECIMAL(38,0) ; DECIMAL(4,3)""",
    room="DECIMAL(38,10) ; DECIMAL(24,2) ; DECIMAL(30,6) ; DECIMAL(12,2) ; DECIMAL(18,4)",
    cast="CAST ; CAST ; TRY_CAST",
    compare="= ; <> ; < ; <= ; > ; >= ; <=>",
    plus="+ ; - ; * ; + ; - ; * ; %",
    sign="+ ; -",
    order="ASC ; DESC ; ASC NULLS LAST ; DESC NULLS FIRST",
    frame="""ROWS BETWEEN 1 PRECEDING AND CURRENT ROW ; ROWS BETWEEN CURRENT ROW AND 2 FOLLOWING
        ROWS UNBOUNDED PRECEDING ; RANGE BETWEEN 2 PRECEDING AND 1 FOLLOWING
        ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING""",
    join="INNER ; LEFT ; RIGHT ; FULL",
    set="UNION ; UNION ALL ; INTERSECT ; INTERSECT ALL ; EXCEPT ; EXCEPT ALL",
)

# Kinds whose literals are words of the syntax, or must be constants.
WORDS = items("""step ; field ; picture ; decimal ; room ; cast ; compare ; plus ; sign ; order
    frame ; join ; set ; fraction""")

# These give the kind T, whichever it is.
GENERIC = items("""coalesce(<T>, <T>) ; if(<bool>, <T>, <T>) ; nvl2(<any>, <T>, <T>)
    CASE WHEN <bool> THEN <T> WHEN <bool> THEN <T> END ; array(<T>, <T>)[1]
    CASE <small> WHEN 1 THEN <T> ELSE <T> END ; named_struct('f', <T>).f""")

FORMS = table(
    bool="""(<T> <compare> <T>) ; (<T> <compare> <T>) ; (<num> <compare> <num>)
        (<time> <compare> <time>) ; (<numeral> <compare> <num>) ; (<time> <compare> <timetext>)
        (<T> IN (<T>, <T>)) ; (<num> NOT IN (<num>, <num>)) ; (<T> BETWEEN <T> AND <T>)
        (<bool> AND <bool>) ; (<bool> OR <bool>) ; (NOT <bool>) ; (<any> IS NULL) ; isnan(<num>)
        (<bool> IS NOT TRUE) ; (<T> IS DISTINCT FROM <T>) ; (<str> LIKE <like>)
        (<str> ILIKE <like>) ; (<str> RLIKE <regex>) ; contains(<str>, <str>)
        startswith(<str>, <str>) ; endswith(<str>, <str>) ; <cast>(<num> AS BOOLEAN)
        <cast>(<numeral> AS BOOLEAN) ; array_contains(<ints>, <whole>) ; luhn_check(<text>)
        arrays_overlap(<strs>, <strs>) ; exists(<ints>, x -> x > <int>) ; is_variant_null(<variant>)
        forall(<ints>, x -> x <compare> <small>) ; map_contains_key(<map>, <str>)""",
    byte="<cast>(<num> AS TINYINT) ; (<byte> <plus> <byte>) ; bit_get(<whole>, <small>)",
    short="<cast>(<num> AS SMALLINT) ; (<short> <plus> <byte>) ; (- <short>)",
    int="""(<int> <plus> <int>) ; (<int> <plus> <short>) ; pmod(<int>, <int>) ; abs(<int>)
        (- <int>) ; try_add(<int>, <int>) ; try_multiply(<int>, <int>) ; try_mod(<int>, <int>)
        (<int> & <int>) ; (<int> ^ <short>) ; (~ <int>) ; shiftleft(<int>, <small>)
        shiftrightunsigned(<int>, <small>) ; bit_count(<whole>) ; round(<int>, <small!>)
        <cast>(<num> AS INT) ; <cast>(<numeral> AS INT) ; CAST(<bool> AS INT) ; length(<str>)
        octet_length(<str>) ; length(<bin>) ; ascii(<str>) ; instr(<str>, <str>)
        locate(<str>, <str>, <small>) ; levenshtein(<str>, <str>) ; find_in_set(<str>, <str>)
        regexp_count(<str>, <regex>) ; regexp_instr(<str>, <regex>) ; hash(<ordered>)
        hash(<atom>, <bin>) ; year(<time>) ; month(<time>) ; day(<time>) ; dayofweek(<time>)
        weekday(<time>) ; dayofyear(<time>) ; weekofyear(<time>) ; quarter(<time>) ; hour(<time>)
        minute(<timetext>) ; second(<time>) ; extract(<field> FROM <time>) ; unix_date(<date>)
        datediff(<time>, <time>) ; extract(DAY FROM <dt>) ; extract(YEAR FROM <ym>) ; size(<arr>)
        cardinality(<map>) ; array_size(<arr>) ; <ints>[<small>] ; element_at(<ints>, <small>)
        try_element_at(<ints>, <small>) ; get(<ints>, <small>) ; <map>[<str>] ; array_max(<ints>)
        element_at(<map>, <str>) ; <rec>.n ; aggregate(<ints>, 0, (a, x) -> a + x)
        json_array_length(<json>) ; try_variant_get(<variant>, <path>, 'int')
        nullifzero(<int>)""",
    long="""(<long> <plus> <whole>) ; (<whole> div <whole>) ; (<dec> div <dec>) ; ceil(<double>)
        floor(<double>) ; try_subtract(<long>, <long>) ; (<long> | <whole>) ; factorial(<small>)
        shiftright(<long>, <small>) ; <cast>(<num> AS BIGINT) ; <cast>(<numeral> AS BIGINT)
        CAST(<ts> AS BIGINT) ; xxhash64(<ordered>) ; xxhash64(<atom>, <atom>) ; crc32(<str>)
        unix_timestamp(<time>) ; unix_timestamp(<timetext>, <pattern>) ; unix_millis(<ts>)
        unix_seconds(<ts>) ; unix_micros(<ts>) ; timestampdiff(<step>, <time>, <time>)
        array_position(<ints>, <int>) ; width_bucket(<num>, <num>, <num>, <small>)
        (<dt> div <dt>) ; CAST(<dt> AS BIGINT) ; <cast>(<variant> AS BIGINT)""",
    dec="""(<dec> <plus> <dec>) ; (<dec> <plus> <dec>) ; (<dec> <plus> <whole>) ; (<dec> / <dec>)
        (<dec> / <whole>) ; (<whole> / <dec>) ; (<whole> <plus> <dec>) ; try_divide(<dec>, <dec>)
        try_multiply(<dec>, <dec>) ; pmod(<dec>, <dec>) ; abs(<dec>) ; (- <dec>) ; ceil(<dec>)
        floor(<dec>) ; round(<dec>) ; round(<dec>, <small!>) ; bround(<dec>, <small!>)
        ceil(<num>, <small!>) ; floor(<dec>, <small!>) ; <cast>(<num> AS <decimal>)
        <cast>(<num> AS <decimal>) ; <cast>(<numeral> AS <decimal>) ; coalesce(<dec>, <whole>)
        greatest(<dec>, <whole>) ; try_to_number(<numeral>, <picture>) ; extract(SECOND FROM <ts>)
        try_variant_get(<variant>, <path>, 'decimal(10,2)')""",
    float="<cast>(<num> AS FLOAT) ; (<float> <plus> <float>) ; round(<float>, <small!>)",
    double="""(<double> <plus> <num>) ; (<num> / <double>) ; (<whole> / <whole>) ; sqrt(<num>)
        (<float> <plus> <dec>) ; try_divide(<whole>, <whole>) ; pmod(<double>, <num>) ; rint(<num>)
        abs(<double>) ; sign(<num>) ; round(<double>, <small!>) ; bround(<double>, <small!>)
        nanvl(<double>, <num>) ; CAST(<num> AS DOUBLE) ; <cast>(<numeral> AS DOUBLE)
        (<numeral> <plus> <double>) ; months_between(<time>, <time>) ; CAST(<ts> AS DOUBLE)
        least(<double>, <num>) ; degrees(<num>) ; <cast>(<variant> AS DOUBLE)""",
    str="""CAST(<any> AS STRING) ; CAST(<any> AS STRING) ; (<str> || <atom>) ; upper(<str>)
        concat(<str>, <str>) ; concat_ws(<str>, <str>, <strs>, <atom>) ; lower(<str>)
        initcap(<str>) ; reverse(<str>) ; trim(<str>) ; ltrim(<str>) ; btrim(<str>, <str>)
        trim(TRAILING <str> FROM <str>) ; lpad(<text>, <small>, <str>) ; rpad(<str>, <small>)
        substring(<str>, <small>) ; substr(<text>, <small>, <small>) ; left(<str>, <small>)
        right(<str>, <small>) ; repeat(<str>, <small>) ; replace(<str>, <str>, <str>)
        translate(<str>, <str>, <str>) ; overlay(<str> PLACING <str> FROM <small> FOR <small>)
        substring_index(<str>, <str>, <small>) ; split_part(<str>, <str>, <small>) ; mask(<str>)
        regexp_replace(<str>, <regex>, '#') ; regexp_replace(<str>, <regex>, '[$0]') ; chr(<int>)
        regexp_extract(<str>, <regex>, 0) ; regexp_extract(<str>, <regex>) ; soundex(<str>)
        regexp_substr(<str>, <regex>) ; elt(<small>, <str>, <str>) ; space(<small>) ; hex(<whole>)
        hex(<str>) ; bin(<long>) ; conv(<numeral>, 10, 16) ; base64(<bin>) ; md5(<str>)
        sha1(<bin>) ; sha2(<str>, 256) ; url_encode(<str>) ; try_url_decode(<str>) ; quote(<str>)
        format_number(<num>, <small>) ; format_string('%s|%5d|%-4s', <atom>, <int>, <str>)
        format_string('%,.2f %e', <double>, <double>) ; to_char(<dec>, <picture>) ; typeof(<any>)
        date_format(<time>, <pattern>) ; date_format(<time>, <layout>) ; from_unixtime(<int>)
        dayname(<time>) ; monthname(<time>) ; array_join(<strs>, <str>) ; <rec>.s
        array_join(<strs>, <str>, <str>) ; array_min(<strs>) ; get_json_object(<json>, <path>)
        to_json(named_struct('v', <any>)) ; to_json(array(<atom>)) ; to_json(<variant>)
        to_csv(named_struct('a', <num>, 'b', <str>, 'c', <time>)) ; schema_of_json(<json!>)
        schema_of_variant(<variant>) ; variant_get(<variant>, <path>, 'string')
        CAST(<span> AS STRING) ; decode(<small>, 1, <str>, 2, <str>, <str>)""",
    bin="""CAST(<str> AS BINARY) ; encode(<str>, 'UTF-8') ; unhex(hex(<str>)) ; concat(<bin>, <bin>)
        unbase64(base64(<bin>)) ; try_to_binary(<numeral>, 'hex')""",
    date="""<cast>(<daytext> AS DATE) ; CAST(<time> AS DATE) ; to_date(<timetext>)
        to_date(<daytext>, <pattern>) ; date_add(<time>, <small>) ; date_sub(<date>, <short>)
        (<date> <sign> <small>) ; (<date> <sign> <ym>) ; add_months(<time>, <byte>)
        last_day(<time>) ; next_day(<date>, 'Tue') ; trunc(<time>, <unit>)
        make_date(2024, <small>, <int>) ; date_from_unix_date(<short>)
        (<date> + make_interval(0, <small>, 0, <small>))""",
    ts="""<cast>(<timetext> AS TIMESTAMP) ; CAST(<time> AS TIMESTAMP) ; CAST(<int> AS TIMESTAMP)
        to_timestamp(<daytext>) ; try_to_timestamp(<timetext>, <pattern>) ; (<ts> <sign> <dt>)
        to_timestamp(<timetext>, <pattern>) ; (<ts> <sign> <ym>) ; (<date> <sign> <dt>)
        (<ts> <sign> <span>) ; date_trunc(<unit>, <time>) ; timestampadd(<step>, <small>, <ts>)
        from_utc_timestamp(<time>, <zone>) ; to_utc_timestamp(<ts>, <zone>)
        timestamp_seconds(<int>) ; timestamp_millis(<int>) ; (<ts> + INTERVAL 1 DAY)
        make_timestamp(2024, <small>, 10, <small>, 30, <dec>) ; <cast>(<variant> AS TIMESTAMP)""",
    ntz="""CAST(<time> AS TIMESTAMP_NTZ) ; <cast>(<timetext> AS TIMESTAMP_NTZ) ; (<ntz> <sign> <dt>)
        (<ntz> <sign> <ym>) ; convert_timezone(<zone>, <zone>, <ntz>)
        to_timestamp_ntz(<timetext>, <pattern>)""",
    ym="""(<ym> <sign> <ym>) ; (<ym> * <num>) ; (<ym> / <small>) ; (- <ym>)
        make_ym_interval(<small>, <byte>) ; CAST(<small> AS INTERVAL MONTH)""",
    dt="""(<dt> <sign> <dt>) ; (<dt> * <num>) ; (<dt> / <num>) ; abs(<dt>) ; (<time> - <time>)
        make_dt_interval(<small>, <byte>, <small>, <dec>)
        CAST(<dt> AS INTERVAL HOUR TO MINUTE)""",
    span="""make_interval(<small>, <byte>, <small>, <small>, <byte>, <small>, <dec>)
        make_interval(0, <small>) ; (make_interval(1, 2, 0, <small>, 5) * <small>)
        (make_interval(0, 7, 0, <small>) / <small>) ; (- make_interval(<small>, 0, 1))""",
    ints="""array(<int>, <int>) ; sequence(<small>, <small>) ; array_distinct(<ints>)
        array_union(<ints>, <ints>) ; array_intersect(<ints>, <ints>) ; array_except(<ints>, <ints>)
        array_remove(<ints>, <small>) ; array_append(<ints>, <int>) ; array_compact(<ints>)
        array_insert(<ints>, <small>, <int>) ; array_repeat(<int>, <small>) ; reverse(<ints>)
        slice(<ints>, <small>, <small>) ; sort_array(<ints>, <bool!>) ; array_sort(<ints>)
        concat(<ints>, <ints>) ; flatten(array(<ints>, <ints>)) ; map_values(<map>)
        transform(<ints>, (x, i) -> x * i + <small>) ; filter(<ints>, x -> x <compare> <small>)
        zip_with(<ints>, <ints>, (x, y) -> x - y) ; from_json(<json>, 'array<int>')
        <cast>(<strs> AS ARRAY<INT>) ; TRY_CAST(<variant> AS ARRAY<INT>)""",
    strs="""array(<str>, <str>) ; split(<str>, <regex>) ; split(<str>, <regex>, <small>)
        regexp_extract_all(<str>, <regex>, 0) ; array_sort(<strs>) ; array_prepend(<strs>, <str>)
        array_distinct(<strs>) ; map_keys(<map>) ; json_object_keys(<json>)
        transform(<strs>, x -> concat(x, <str>)) ; CAST(<ints> AS ARRAY<STRING>)
        map_values(str_to_map(<str>))""",
    map="""map(<str>, <int>) ; map('a', <int>, <str>, <int>) ; map_from_arrays(<strs>, <ints>)
        map_concat(<map>, <map>) ; map_filter(<map>, (k, v) -> v > <small>)
        transform_values(<map>, (k, v) -> v + length(k)) ; map_from_entries(map_entries(<map>))
        transform_keys(<map>, (k, v) -> upper(k)) ; from_json(<json>, 'map<string,int>')
        map_zip_with(<map>, <map>, (k, x, y) -> coalesce(x, y))""",
    rec="""named_struct('n', <int>, 's', <str>) ; from_csv(<csv>, 'n INT, s STRING')
        CAST(from_json(<json>, 'a INT, b STRING') AS STRUCT<n: INT, s: STRING>)
        CAST(struct(<short>, <num>) AS STRUCT<n: INT, s: STRING>)""",
    variant="""parse_json(<json>) ; try_parse_json(<json>) ; try_parse_json(<json>):a
        variant_get(try_parse_json(<json>), <path>) ; CAST(<num> AS VARIANT)
        CAST(<time> AS VARIANT) ; CAST(<text> AS VARIANT) ; CAST(<arr> AS VARIANT)
        to_variant_object(<rec>) ; to_variant_object(<map>)""",
    # Nothing is built on these, whose type varies or whose last digit may.
    last="""exp(<num>) ; ln(<num>) ; log10(<num>) ; log(<num>, <num>) ; pow(<num>, <small>)
        sin(<num>) ; atan2(<num>, <num>) ; cbrt(<num>) ; tanh(<num>) ; hypot(<num>, <num>)
        coalesce(<atom>, <atom>) ; array(<num>, <num>) ; (<atom> <sign> <atom>) ; nullif(<T>, <T>)
        greatest(<T>, <T>, <T>) ; least(<time>, <time>) ; (<atom> <compare> <atom>)
        (<numeral> <plus> <num>) ; arrays_zip(<ints>, <strs>) ; struct(<any>, <any>)
        if(<bool>, <num>, <num>) ; nvl(<time>, <time>) ; sequence(<date>, <date>, <ym>)""",
    # Over all the rows.
    aggregate="""count(<any>) ; count(DISTINCT <ordered>) ; count_if(<bool>) ; sum(<num>)
        avg(<num>)
        sum(<dec>) ; avg(<dec>) ; sum(DISTINCT <whole>) ; try_sum(<long>) ; sum(<dt>) ; avg(<ym>)
        min(<ordered>) ; max(<ordered>) ; max_by(<any>, id) ; bool_and(<bool>) ; bit_xor(<whole>)
        sum(<num>) FILTER (WHERE <bool>) ; sort_array(collect_list(<ordered>)) ; median(<whole>)
        sort_array(collect_set(<atom>)) ; percentile(<dec>, <fraction>) ; stddev(<small>)
        percentile_approx(<num>, <fraction>) ; var_pop(<short>) ; covar_samp(<small>, id)
        mode(<atom>, true) ; listagg(<str>, '|') WITHIN GROUP (ORDER BY id DESC)
        percentile_disc(<fraction>) WITHIN GROUP (ORDER BY <int>) ; regr_count(<num>, <num>)
        percentile(<int>, <fraction>, id) ; schema_of_variant_agg(<variant>)""",
    window="""rank() OVER (ORDER BY <atom> <order>) ; dense_rank() OVER (ORDER BY <ordered> <order>)
        row_number() OVER (PARTITION BY <bool> ORDER BY id DESC) ; ntile(2) OVER (ORDER BY id)
        percent_rank() OVER (ORDER BY <atom>) ; cume_dist() OVER (ORDER BY <atom> <order>)
        lag(<any>) OVER (ORDER BY id) ; lead(<T>, 2, <T!>) OVER (ORDER BY id)
        sum(<dec>) OVER (ORDER BY id <frame>) ; avg(<whole>) OVER (ORDER BY id <frame>)
        count(<any>) OVER (ORDER BY <atom> <order>) ; max(<atom>) OVER (ORDER BY id <frame>)
        last(<any>) IGNORE NULLS OVER (ORDER BY id) ; nth_value(<any>, 2) OVER (ORDER BY id <frame>)
        collect_list(<atom>) OVER (ORDER BY id <frame>)""",
)

# `t` has the column `id`, and one for each that the expressions use.
QUERIES = items("""SELECT <aggregate>, <aggregate>, <aggregate> FROM t
    SELECT k, <aggregate>, <aggregate> FROM (SELECT *, <bool> AS k FROM t) GROUP BY k
    SELECT id % 2 AS k, <aggregate> FROM t WHERE <bool> GROUP BY ALL
    SELECT id % 2, id > 2, grouping_id(), <aggregate> FROM t GROUP BY CUBE (id % 2, id > 2)
    SELECT id, <window>, <window>, <window> FROM t
    SELECT id, <window>, <window>, <window> FROM t
    SELECT <T> AS v FROM t <set> SELECT <T> FROM t
    SELECT <num> AS v FROM t <set> SELECT <num> FROM t
    SELECT DISTINCT <ordered> AS v FROM t
    SELECT id FROM t ORDER BY <ordered> <order>, id LIMIT 2 OFFSET 1
    SELECT * FROM (SELECT id i, <T> k FROM t) <join> JOIN (SELECT id j, <T> k FROM t) USING (k)
    SELECT * FROM (SELECT id i, <num> a FROM t) LEFT ANTI JOIN (SELECT <num> b FROM t) ON a < b
    SELECT id FROM t WHERE <T> NOT IN (SELECT <T> FROM t WHERE id > 2)
    SELECT id, (SELECT max(v) FROM (SELECT id j, <atom> v FROM t) WHERE j < o.id) AS m FROM t o
    SELECT id, n FROM t o, LATERAL (SELECT count(<any>) AS n FROM t WHERE t.id = o.id + 1)
    SELECT id, <num> AS a, a <plus> <num> AS b FROM t
    SELECT id, posexplode_outer(<arr>) FROM t
    SELECT id, key, value FROM t LATERAL VIEW explode(<map>) e
    SELECT id, e.* FROM t, LATERAL variant_explode(<variant>) e
    SELECT * FROM (SELECT id % 2 g, <small> k, <dec> v FROM t) PIVOT (sum(v) FOR k IN (1, 2 two))
    SELECT * FROM (SELECT id, <num> a, <num> b FROM t) UNPIVOT (v FOR k IN (a, b))""")
