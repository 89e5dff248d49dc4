-- The answers were recorded from Apache Spark 4.1.2. Where its error has no class, the class is ours.

SELECT substring('héllo wörld, long enough', 2, 15);
--> éllo wörld, lon

SELECT substring('abc', -5, 3);
--> a

SELECT '<' || string(substring('abc', 4)) || '>';
--> <>

SELECT substring('abc', -2147483648, 2147483647);
--> ab

SELECT hex(substring(X'0102FF04', -2, 1));
--> FF

SELECT substring(12345, 2, 2);
--> 23

SELECT substring(NULL, 1);
--> NULL

SELECT left('héllo', 2);
--> hé

SELECT right('héllo', 9);
--> héllo

SELECT '<' || string(right('abc', 0)) || '>';
--> <>

SELECT overlay('abcdef' PLACING 'XY' FROM 3 FOR 0);
--> abXYcdef

SELECT overlay('abcdef', 'X', 9);
--> abcdefX

SELECT overlay('abcdef', 'X', 0, 2);
--> Xbcdef

SELECT overlay('abcdef', 'X', -2, 1);
--> Xf

SELECT substring_index('a..b...c', '..', 2);
--> a..b

SELECT substring_index('aaaa', 'aa', 2);
--> a

SELECT '<' || string(substring_index('a.b.c', '.', 0)) || '>';
--> <>

SELECT substring_index('a.b.c', '.', -9);
--> a.b.c

SELECT substring_index('a', 'abc', -1);
--> a

SELECT substring_index('a::b::c', '::', -1);
--> c

SELECT split_part('a,b,c', ',', -1);
--> c

SELECT '<' || string(split_part('a,b,c', ',', -4)) || '>';
--> <>

SELECT split_part('a,b,c', '', 1);
--> a,b,c

SELECT split_part('a,b,c', ',', 0);
--! INVALID_INDEX_OF_ZERO

SELECT v, typeof(v) FROM (SELECT find_in_set('b', 'a,b,c') AS v);
--> 2 | int

SELECT v, typeof(v) FROM (SELECT find_in_set('', 'a,,c') AS v);
--> 2 | int

SELECT v, typeof(v) FROM (SELECT find_in_set('a,b', 'a,b') AS v);
--> 0 | int

SELECT v, typeof(v) FROM (SELECT locate('', 'abc', 9) AS v);
--> 1 | int

SELECT v, typeof(v) FROM (SELECT locate('a', 'banana', 0) AS v);
--> 0 | int

SELECT v, typeof(v) FROM (SELECT locate('a', 'banana', NULL) AS v);
--> 0 | int

SELECT v, typeof(v) FROM (SELECT locate('ö', 'éöö', 3) AS v);
--> 3 | int

SELECT v, typeof(v) FROM (SELECT instr('abc', '') AS v);
--> 1 | int

SELECT v, typeof(v) FROM (SELECT instr('éöx', 'x') AS v);
--> 3 | int

SELECT trim(BOTH 'xy' FROM 'xyaxby');
--> axb

SELECT trim(LEADING '0' FROM '00120');
--> 120

SELECT trim(TRAILING 'é' FROM 'caféé');
--> caf

SELECT btrim('xxaxx', 'x');
--> a

SELECT rtrim('x', 'axx');
--> a

SELECT concat('[', trim('   a long text with spaces around   '), ']');
--> [a long text with spaces around]

SELECT url_encode(trim('\ta '));
--> %09a

SELECT lpad('é', 4, 'äb');
--> äbäé

SELECT rpad('abc', 5, '');
--> abc

SELECT '<' || string(lpad('abc', -1, 'x')) || '>';
--> <>

SELECT hex(lpad(X'01', 3));
--> 000001

SELECT hex(rpad(X'01', 4, X'0203'));
--> 01020302

SELECT lpad(42, 5, 0);
--> 00042

SELECT '<' || string(repeat('ab', -1)) || '>';
--> <>

SELECT repeat('ab', 3);
--> ababab

SELECT '<' || string(space(2)) || '>';
--> <  >

SELECT reverse('añb€');
--> €bña

SELECT reverse(123);
--> 321

SELECT translate('héllo', 'éll', 'eLx');
--> heLLo

SELECT replace('a.b.c', '.', '::');
--> a::b::c

SELECT '<' || string(concat()) || '>';
--> <>

SELECT concat('a', 1, 2.5, true, DATE '2024-01-01');
--> a12.5true2024-01-01

SELECT v, typeof(v) FROM (SELECT concat(X'41', X'42') AS v);
--> AB | binary

SELECT concat(X'41', 'b');
--> Ab

SELECT concat(array(1), array(2.5), NULL);
--! DATATYPE_MISMATCH

SELECT 'a' || 1 || NULL;
--> NULL

SELECT concat_ws('-', 'a', NULL, array('b', NULL, 'c'), 1);
--> a-b-c-1

SELECT concat_ws(NULL, 'a');
--> NULL

SELECT '<' || string(concat_ws('-')) || '>';
--> <>

SELECT concat_ws(',', array(1, 2));
--> 1,2

SELECT elt(2, 'a', 5);
--> 5

SELECT elt(3, 'a', 'b');
--! INVALID_ARRAY_INDEX

SELECT v, typeof(v) FROM (SELECT ascii('') AS v);
--> 0 | int

SELECT v, typeof(v) FROM (SELECT ascii('é') AS v);
--> 233 | int

SELECT v, typeof(v) FROM (SELECT ascii('€x') AS v);
--> 8364 | int

SELECT '<' || string(chr(-1)) || '>';
--> <>

SELECT chr(233);
--> é

SELECT hex(chr(256));
--> 00

SELECT v, typeof(v) FROM (SELECT length(123.40) AS v);
--> 6 | int

SELECT v, typeof(v) FROM (SELECT length(X'0102') AS v);
--> 2 | int

SELECT v, typeof(v) FROM (SELECT bit_length('é') AS v);
--> 16 | int

SELECT mask('AbÉ-12é', 'U', NULL, 'd', '*');
--> UbU*ddé

SELECT mask('Ab1', lowerChar => 'z');
--> Xzn

SELECT mask('Ab1', 'xx');
--! DATATYPE_MISMATCH

SELECT mask(NULL);
--> NULL

SELECT soundex('Tymczak');
--> T522

SELECT soundex('Ashcraft');
--> A261

SELECT soundex('Pfister');
--> P236

SELECT soundex('1a');
--> 1a

SELECT v, typeof(v) FROM (SELECT levenshtein('', 'abc') AS v);
--> 3 | int

SELECT v, typeof(v) FROM (SELECT levenshtein('flaw', 'läwn') AS v);
--> 3 | int

SELECT v, typeof(v) FROM (SELECT levenshtein('kitten', 'sitting', 2) AS v);
--> -1 | int

SELECT luhn_check('4111111111111111');
--> true

SELECT luhn_check('4111111111111112');
--> false

SELECT luhn_check('79927398713');
--> true

SELECT luhn_check('');
--> false

SELECT contains(X'010203', X'02');
--> true

SELECT startswith(X'01', X'0102');
--> false

SELECT endswith('abc', 'bc');
--> true

SELECT contains(123, 2);
--> true

SELECT upper('ǆ ŉ ﬁ ΐ long enough text');
--> Ǆ ʼN FI Ϊ́ LONG ENOUGH TEXT

SELECT upper('abcdefghijklmnopqrstuvwxyz@[`{');
--> ABCDEFGHIJKLMNOPQRSTUVWXYZ@[`{

SELECT lower('ABCDEFGHIJKLMNOPQRSTUVWXYZ@[`{');
--> abcdefghijklmnopqrstuvwxyz@[`{

SELECT lower('@AZ[`az{');
--> @az[`az{

SELECT lower('ΟΔΟΣ Σ ΑΣΑ İ');
--> οδος σ ασα i̇

SELECT initcap('ßa ǆb o\'neil  éCOLE 1ST a_b');
--> Ssa ǅb O'neil  École 1st A_b

SELECT 'a%c' LIKE 'a\\%c';
--> true

SELECT 'abc' LIKE 'a\\%c';
--> false

SELECT 'a_c' LIKE 'a#_%' ESCAPE '#';
--> true

SELECT 'a\\c' LIKE 'a\\\\c';
--> true

SELECT 'abc' LIKE 'a\\bc';
--! INVALID_FORMAT

SELECT 'abc' LIKE 'abc\\';
--! INVALID_FORMAT

SELECT 'é\n' LIKE '__';
--> true

SELECT 'aXbXc' LIKE concat('%X', '_');
--> true

SELECT '' LIKE concat('%', '%');
--> true

SELECT 'ÉCOLE' ILIKE 'é%';
--> true

SELECT 'ABC' ILIKE 'a_C';
--> true

SELECT 123 LIKE '1%';
--> true

SELECT format_string('%,d|%-6s|%6s|%x|%X|%o|%b|%c|%%', 1234567, 'a', 'b', -1, 255L, 8, NULL, 65);
--> 1,234,567|a     |     b|ffffffff|FF|10|false|A|%

SELECT format_string('%.2f|%,.1f|%+08.2f|%(.2f|%.0f|%f', 1.005D, 1234567.25D, 3.14159D, -2.5D, 0.5D, 0.0D);
--> 1.01|1,234,567.3|+0003.14|(2.50)|1|0.000000

SELECT format_string('%e|%.2E|%g|%g|%.3f|%.2f', 12345.678D, 0.00099999D, 0.0001D, 1234567.0D, 0.0004D, 99.999D);
--> 1.234568e+04|1.00E-03|0.000100000|1.23457e+06|0.000|100.00

SELECT format_string('%2$s %1$s %<s %s', 'a', 'b');
--> b a a a

SELECT format_string('%s %s %s %.2s %S %d', 1.50, 1E10, true, 'héllo', 'é', NULL);
--> 1.50 1.0E10 true hé É null

SELECT format_string('%.2f', 1.255);
--! INVALID_PARAMETER_VALUE

SELECT format_string('%.10f', 0.1F);
--> 0.1000000015

SELECT format_string('%d', 'a');
--! INVALID_PARAMETER_VALUE

SELECT format_string('%s %s', 'a');
--! INVALID_PARAMETER_VALUE

SELECT format_string('%s', DATE '1970-01-02');
--> 1

SELECT hex(-1);
--> FFFFFFFFFFFFFFFF

SELECT hex('é');
--> C3A9

SELECT hex(17);
--> 11

SELECT hex(1.5);
--> 1

SELECT hex(unhex('f0A'));
--> 0F0A

SELECT v, typeof(v) FROM (SELECT unhex('zz') AS v);
--> NULL | binary

SELECT url_encode(base64(repeat('a', 60)));
--> YWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFhYWFh%0D%0AYWFh

SELECT '<' || string(base64('')) || '>';
--> <>

SELECT string(unbase64('YW Jj\nZA'));
--> abcd

SELECT string(unbase64('YQ=='));
--> a

SELECT string(unbase64('YWJjZ'));
--! CONVERSION_INVALID_INPUT

SELECT hex(to_binary('ff'));
--> FF

SELECT string(to_binary('YWI=', 'base64'));
--> ab

SELECT to_binary('a!', 'base64');
--! CONVERSION_INVALID_INPUT

SELECT v, typeof(v) FROM (SELECT try_to_binary('xyz') AS v);
--> NULL | binary

SELECT hex(encode('é€', 'utf-16'));
--> FEFF00E920AC

SELECT hex(encode('é', 'ISO-8859-1'));
--> E9

SELECT hex(encode('é', 'UTF-32'));
--> 000000E9

SELECT encode('é', 'US-ASCII');
--! MALFORMED_CHARACTER_CODING

SELECT encode('a', 'latin9');
--! INVALID_PARAMETER_VALUE

SELECT decode(X'FFFE6100', 'UTF-16');
--> a

SELECT decode(X'E9', 'ISO-8859-1');
--> é

SELECT decode(X'E9', 'UTF-8');
--! MALFORMED_CHARACTER_CODING

SELECT decode(2, 1, 'one', 2, 'two', 'other');
--> two

SELECT decode(NULL, 1, 'one', NULL, 'none');
--> none

SELECT decode(3, 1, 'one');
--> NULL

SELECT url_encode('a b&c=é~*');
--> a+b%26c%3D%C3%A9%7E*

SELECT url_decode('%E2%82%AC+x');
--> € x

SELECT url_decode('%zz');
--! CANNOT_DECODE_URL

SELECT try_url_decode('%');
--> NULL

SELECT parse_url('https://u:p@pay.example.com:8443/a/b?x=1&y=2#top', 'HOST');
--> pay.example.com

SELECT parse_url('https://u:p@pay.example.com:8443/a/b?x=1&y=2#top', 'FILE');
--> /a/b?x=1&y=2

SELECT parse_url('https://u:p@pay.example.com:8443/a/b?x=1&y=2#top', 'USERINFO');
--> u:p

SELECT parse_url('https://u:p@pay.example.com:8443/a/b?x=1&y=2#top', 'AUTHORITY');
--> u:p@pay.example.com:8443

SELECT parse_url('upi://pay?pa=a@bank&am=10.00', 'QUERY', 'am');
--> 10.00

SELECT '<' || string(parse_url('upi://pay?pa=a@bank&am=10.00', 'PATH')) || '>';
--> <>

SELECT parse_url('mailto:a@b.c', 'PROTOCOL');
--> mailto

SELECT parse_url('http://a_b.example/x', 'HOST');
--> NULL

SELECT parse_url('not a url', 'HOST');
--! INVALID_URL

SELECT regexp_replace('abc', '', '-');
--> -a-b-c-

SELECT regexp_replace('abc', 'b*', '-');
--> -a--c-

SELECT regexp_replace('2024-01-31', '(\\d+)-(\\d+)-(?<d>\\d+)', '$3/$2/$1 \\$ $10');
--> 31/01/2024 $ 20240

SELECT regexp_replace('a', '(a)', '$2');
--! INVALID_REGEXP_REPLACE

SELECT regexp_replace('aaaa', '^a', 'b', 3);
--> aaba

SELECT regexp_replace('', '^$', 'empty');
--> empty

SELECT regexp_replace('a.b-c_d', '[\\w-.]', 'x');
--> xxxxxxx

SELECT regexp_replace('abcdef', '[a-f&&[^cd]]', 'x');
--> xxcdxx

SELECT regexp_replace('a|b~c', '[||~~]', '');
--> abc

SELECT regexp_replace('a1,é', '\\p{Alpha}|\\p{Punct}', '#');
--> #1#é

SELECT regexp_replace('a1,éж', '[^\\p{IsLatin}\\p{Digit}]', '#');
--> a1#é#

SELECT regexp_replace('é😀', '\\\\|\\u00e9|\\ud83d\\ude00', '#');
--> ##

SELECT regexp_replace('a[b]', '\\Q[b]\\E', '#');
--> a#

SELECT url_encode(regexp_replace('a\nb\rc\u000bd', '.', 'x'));
--> x%0Ax%0Dxxx

SELECT regexp_replace('é1 a', '\\w', 'x');
--> éx x

SELECT regexp_replace('é1 a', '(?U)\\w', 'x');
--> xx x

SELECT regexp_replace('a]b', '[]]', 'x');
--> axb

SELECT regexp_replace('a+b-c', '[+-]', '');
--> abc

SELECT 'ABC' RLIKE '(?i)^abc$';
--> true

SELECT 'É' RLIKE '(?iu)é';
--> true

SELECT 'abc\n' RLIKE 'abc$';
--> true

SELECT 'a' RLIKE '(';
--! INVALID_PARAMETER_VALUE

SELECT 'a:b' RLIKE '[[:alpha:]]{3}';
--> false

SELECT '<' || string(regexp_extract('ab', '(a)(x)?', 2)) || '>';
--> <>

SELECT regexp_extract('ab', 'a', 1);
--! INVALID_PARAMETER_VALUE

SELECT '<' || string(regexp_extract('zz', 'a', 1)) || '>';
--> <>

SELECT regexp_extract('ab', 'b', 0);
--> b

SELECT v, typeof(v) FROM (SELECT regexp_extract_all('a1b22', '([a-z])(\\d+)', 2) AS v);
--> [1, 22] | array<string>

SELECT v, typeof(v) FROM (SELECT regexp_extract_all('ab', 'x*', 0) AS v);
--> [, , ] | array<string>

SELECT v, typeof(v) FROM (SELECT regexp_instr('éab', 'b') AS v);
--> 3 | int

SELECT v, typeof(v) FROM (SELECT regexp_count('aaa', 'aa') AS v);
--> 1 | int

SELECT regexp_substr('a12', '\\d+');
--> 12

SELECT v, typeof(v) FROM (SELECT split('a|b', '|') AS v);
--> [a, |, b, ] | array<string>

SELECT v, typeof(v) FROM (SELECT split('a|b', '\\|') AS v);
--> [a, b] | array<string>

SELECT v, typeof(v) FROM (SELECT split('a1b22c', '\\d+', 2) AS v);
--> [a, b22c] | array<string>

SELECT v, typeof(v) FROM (SELECT split('', ',') AS v);
--> [] | array<string>

SELECT v, typeof(v) FROM (SELECT split('', '') AS v);
--> [] | array<string>

SELECT v, typeof(v) FROM (SELECT split(',a', ',') AS v);
--> [, a] | array<string>

SELECT v, typeof(v) FROM (SELECT split('abc', '', 2) AS v);
--> [a, bc] | array<string>

SELECT v, typeof(v) FROM (SELECT split('aBcD', '(?=[A-Z])') AS v);
--> [a, Bc, D] | array<string>

SELECT v, typeof(v) FROM (SELECT split('a b  c', '\\s*') AS v);
--> [a, , b, , c, ] | array<string>

SELECT v, typeof(v) FROM (SELECT str_to_map('a=1;b;c=x=y', ';', '=') AS v);
--> {a -> 1, b -> null, c -> x=y} | map<string,string>

SELECT v, typeof(v) FROM (SELECT str_to_map('') AS v);
--> { -> null} | map<string,string>

SELECT str_to_map('a:1,a:2');
--! DUPLICATED_MAP_KEY

SELECT v, typeof(v) FROM (SELECT hash(true, 1Y, 2S, 3, 4L, 1.5F, -0.0D, 1.25, 'héllo', X'FF', DATE '2024-01-01', TIMESTAMP '2024-01-01 10:00:00', NULL) AS v);
--> -978237887 | int

SELECT v, typeof(v) FROM (SELECT xxhash64(true, 1Y, 2S, 3, 4L, 1.5F, -0.0D, 1.25, 'héllo', X'FF', DATE '2024-01-01', TIMESTAMP '2024-01-01 10:00:00', NULL) AS v);
--> -535867218283801786 | bigint

SELECT v, typeof(v) FROM (SELECT hash(CAST(-129 AS DECIMAL(30,0)), CAST(128 AS DECIMAL(30,0)), CAST(0 AS DECIMAL(20,2)), array(1, NULL), struct('a', 2L)) AS v);
--> 21372738 | int

SELECT v, typeof(v) FROM (SELECT xxhash64(12345678901234567890.12, array('a', 'b'), INTERVAL 1 DAY, INTERVAL 1 YEAR, double('NaN')) AS v);
--> -2184185635235697558 | bigint

SELECT hash(map(1, 2));
--! DATATYPE_MISMATCH

SELECT sha1('é');
--> bf15be717ac1b080b4f1c456692825891ff5073d

SELECT sha2('a', 224);
--> abd37534c7d9a2efb9465de931cd7055ffdb8879563ae98078d6d6d5

SELECT sha2('a', 384);
--> 54a59b9f22b0b80880d8427e548b7c23abd873486e1f035dce9cd697e85175033caa88e6d57bc35efae0b5afd3145f31

SELECT sha2('a', 0);
--> ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb

SELECT sha2('a', 1);
--> NULL

SELECT md5(1);
--! DATATYPE_MISMATCH

SELECT base64(aes_encrypt('card', '0123456789abcdef', 'ECB'));
--> aWNKnPHx277J3cpmHV1/CQ==

SELECT base64(aes_encrypt('card', '0123456789abcdef01234567', 'CBC', 'PKCS', unhex('00112233445566778899aabbccddeeff')));
--> ABEiM0RVZneImaq7zN3u/0OGEfguW6xjuSHdcHtR630=

SELECT base64(aes_encrypt('card', '0123456789abcdef0123456789abcdef', 'GCM', 'DEFAULT', unhex('00112233445566778899aabb'), 'extra'));
--> ABEiM0RVZneImaq7PfpN+jiorRCAuBMa7DryiClFMpo=

SELECT string(aes_decrypt(aes_encrypt('card', '0123456789abcdef'), '0123456789abcdef'));
--> card

SELECT '<' || string(string(aes_decrypt(aes_encrypt('', '0123456789abcdef', 'cbc'), '0123456789abcdef', 'cbc'))) || '>';
--> <>

SELECT aes_decrypt(aes_encrypt('card', '0123456789abcdef'), 'x123456789abcdef');
--! INVALID_PARAMETER_VALUE

SELECT v, typeof(v) FROM (SELECT try_aes_decrypt(X'00', '0123456789abcdef') AS v);
--> NULL | binary

SELECT aes_encrypt('card', 'short');
--! INVALID_PARAMETER_VALUE

SELECT url_encode(regexp_replace('a\r\nb', '(?m)$', '|'));
--> a%7C%0D%0Ab%7C

SELECT regexp_replace('a b', '(?x) a \\  b # c', '|');
--> |

SELECT regexp_replace('a{b', 'a\\{|x{2}', '|');
--> |b

SELECT regexp_replace('aXb', '(?<=a{1,3})X', '|');
--> a|b

SELECT regexp_replace('ab', '(?<n>a)\\k<n>?', '[$0]');
--> [a]b

SELECT regexp_replace('a.b', '[.]', '\\\\');
--> a\b

SELECT regexp_replace('a-b', '[a\\-z]', '_');
--> __b

SELECT regexp_replace('a&b', '[&]', '_');
--> a_b

SELECT regexp_replace('a^b', '[a^]', '_');
--> __b

SELECT regexp_replace('a,-.b', '[+--]', '_');
--> a__.b

SELECT regexp_replace('a,-./b', '[--/]', '_');
--> a,___b

SELECT regexp_replace('ab1', '[^a[b]]', '_');
--> ab_

SELECT regexp_replace('+91 (22) 555-01', '[^0-9+]', '');
--> +912255501

SELECT regexp_replace('Aé', '[^\\x00-\\x7F]', '?');
--> A?

SELECT regexp_replace('Aé', '\\P{ASCII}', '?');
--> A?

SELECT regexp_replace('a\tb', '\\h|\\011', '?');
--> a?b

SELECT regexp_replace('abc', '.*', 'x');
--> xx

SELECT regexp_replace('a\nb', '(?s).+', 'x');
--> x

SELECT regexp_extract(repeat('ab', 50000), '^(.*)$', 1) = repeat('ab', 50000);
--> true

SELECT '4111' RLIKE '^[0-9]{4}$';
--> true

SELECT 'a' RLIKE '*a';
--! INVALID_PARAMETER_VALUE

SELECT 'a' RLIKE '(?-i)a';
--> true

SELECT 'a' RLIKE '(?iu:A)';
--> true

SELECT v, typeof(v) FROM (SELECT split('a.b', '.') AS v);
--> [, , , ] | array<string>

SELECT v, typeof(v) FROM (SELECT split(NULL, ',') AS v);
--> NULL | array<string>

SELECT substring('abc', '2');
--> bc

SELECT substring('abc', 1.9);
--> abc

SELECT lpad('a', 3L, 'x');
--> xxa

SELECT upper(NULL);
--> NULL

SELECT trim(12);
--> 12

SELECT v, typeof(v) FROM (SELECT length(NULL) AS v);
--> NULL | int

SELECT concat(NULL);
--> NULL

SELECT concat(array(1), 'a');
--! DATATYPE_MISMATCH

SELECT concat_ws('-', struct(1));
--! DATATYPE_MISMATCH

SELECT concat_ws('||', 1.50, DATE '2024-01-01', true);
--> 1.50||2024-01-01||true

SELECT left(X'010203', 2) = X'0102';
--> true

SELECT replace('aaa', 'aa', 'b');
--> ba

SELECT sha2(concat_ws('|', 1, 'a'), 256);
--> d55e0424345a817e3757ad3bb43e6c7d888b5c8aa7df55a9d012245663052698

SELECT md5(NULL);
--> NULL

SELECT hash();
--! WRONG_NUM_ARGS

SELECT v, typeof(v) FROM (SELECT hash(NULL) AS v);
--> 42 | int

SELECT v, typeof(v) FROM (SELECT ascii('😀') AS v);
--> 128512 | int

SELECT mask('😀a', 'X', 'x', 'n', '*');
--> **x

SELECT charindex('b', 'abcb'), charindex('b', 'abcb', 3);
--> 2 | 4
