//! Fills in a terminfo string, whose `%` codes drive a stack machine. The `terminfo` crate's own version
//! ignores a number's precision, which colours need.

const PARAMETERS: usize = 9;
const WIDEST_NUMBER: usize = 1000;

/// Nothing if the template is malformed. A missing argument or operand is 0.
pub fn expand(mut template: &[u8], arguments: &[i32]) -> Option<Vec<u8>> {
    let mut parameters: [i32; PARAMETERS] =
        std::array::from_fn(|index| arguments.get(index).copied().unwrap_or(0));
    let (mut output, mut stack, mut variables) = (Vec::new(), Vec::<i32>::new(), [0; 256]);
    while let Some(&byte) = template.split_off_first() {
        if byte != b'%' {
            output.push(byte);
            continue;
        }
        let (before, code) = (template, *template.split_off_first()?);
        let mut pop = || stack.pop().unwrap_or(0);
        let mut pushed = None;
        match code {
            b'%' => output.push(b'%'),
            b'c' => output.push(pop() as u8),
            b'p' => {
                pushed = Some(*parameters.get(usize::from(template.split_off_first()?.checked_sub(b'1')?))?)
            }
            b'P' => variables[usize::from(*template.split_off_first()?)] = pop(),
            b'g' => pushed = Some(variables[usize::from(*template.split_off_first()?)]),
            b'\'' => pushed = Some(template.split_off(..2)?[0].into()),
            b'{' => {
                pushed = Some(number(&mut template).try_into().ok()?);
                template = template.strip_prefix(b"}")?;
            }
            b'i' => parameters[..2].iter_mut().for_each(|parameter| *parameter = parameter.wrapping_add(1)),
            b'!' => pushed = Some((pop() == 0).into()),
            b'~' => pushed = Some(!pop()),
            b'?' | b';' => {}
            b't' if pop() != 0 => {}
            b't' | b'e' => skip_branch(&mut template, code == b't'),
            b':' | b'#' | b' ' | b'.' | b'0'..=b'9' | b'd' | b'o' | b'x' | b'X' => {
                template = before.strip_prefix(b":").unwrap_or(before);
                output.extend(format(&mut template, pop())?.bytes());
            }
            _ => {
                let (right, left) = (pop(), pop());
                pushed = Some(calculate(code, left, right)?);
            }
        }
        stack.extend(pushed);
    }
    Some(output)
}

fn number(template: &mut &[u8]) -> usize {
    let digits = template.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let digits = template.split_off(..digits).unwrap_or_default();
    digits
        .iter()
        .fold(0, |value: usize, digit| value.saturating_mul(10).saturating_add((digit - b'0').into()))
}

fn calculate(operator: u8, left: i32, right: i32) -> Option<i32> {
    Some(match operator {
        b'+' => left.wrapping_add(right),
        b'-' => left.wrapping_sub(right),
        b'*' => left.wrapping_mul(right),
        b'/' => left.checked_div(right).unwrap_or(0),
        b'm' => left.checked_rem(right).unwrap_or(0),
        b'&' => left & right,
        b'|' => left | right,
        b'^' => left ^ right,
        b'=' => (left == right).into(),
        b'<' => (left < right).into(),
        b'>' => (left > right).into(),
        b'A' => (left != 0 && right != 0).into(),
        b'O' => (left != 0 || right != 0).into(),
        _ => return None,
    })
}

/// Goes past the end of this conditional, or past its next `%e`.
fn skip_branch(template: &mut &[u8], stops_at_else: bool) {
    let mut depth = 0;
    while let Some(&byte) = template.split_off_first() {
        match if byte == b'%' { template.split_off_first() } else { None } {
            Some(b'?') => depth += 1,
            Some(b';') if depth > 0 => depth -= 1,
            Some(b';') => return,
            Some(b'e') if depth == 0 && stops_at_else => return,
            _ => {}
        }
    }
}

/// As `printf` does, from the flags on.
fn format(template: &mut &[u8], value: i32) -> Option<String> {
    let flags = template.split_off(..template.iter().take_while(|byte| b"-+# 0".contains(byte)).count())?;
    let (has, width) = (|flag| flags.contains(&flag), number(template).min(WIDEST_NUMBER));
    let precision = template.strip_prefix(b".").map(|rest| {
        *template = rest;
        number(template).min(WIDEST_NUMBER)
    });
    let marked = |mark| if has(b'#') && value != 0 { mark } else { "" };
    let (prefix, digits) = match template.split_off_first()? {
        b'd' if value < 0 => ("-", value.unsigned_abs().to_string()),
        b'd' if has(b'+') => ("+", value.to_string()),
        b'd' => (if has(b' ') { " " } else { "" }, value.to_string()),
        b'o' => (marked("0"), format!("{value:o}")),
        b'x' => (marked("0x"), format!("{value:x}")),
        b'X' => (marked("0X"), format!("{value:X}")),
        _ => return None,
    };
    let least =
        precision.unwrap_or(if has(b'0') && !has(b'-') { width.saturating_sub(prefix.len()) } else { 0 });
    let text = format!("{prefix}{digits:0>least$}");
    Some(if has(b'-') { format!("{text:<width$}") } else { format!("{text:>width$}") })
}

#[cfg(test)]
mod tests {
    fn expand(template: &str, arguments: &[i32]) -> Option<String> {
        super::expand(template.as_bytes(), arguments).map(|bytes| String::from_utf8(bytes).unwrap())
    }

    #[test]
    fn numbers_are_computed_and_formatted() {
        assert_eq!(expand("%i%p1%d;%p2%dH", &[1, 2]).unwrap(), "2;3H");
        assert_eq!(
            expand("%p1%{255}%*%{1000}%/%2.2X|%p2%03d|%p2%:-3d|%p2%'A'%+%c", &[4, 2]).unwrap(),
            "01|002|2  |C"
        );
        assert_eq!(expand("%p1%{0}%/%d", &[1]).unwrap(), "0");
        assert_eq!(expand("%p0", &[]), None);
    }

    #[test]
    fn conditionals_chain_and_nest() {
        let colour = "%?%p1%{8}%<%t3%p1%d%e%p1%{16}%<%t9%p1%{8}%-%d%e38;5;%p1%d%;m";
        assert_eq!([1, 9, 200].map(|it| expand(colour, &[it]).unwrap()), ["31m", "91m", "38;5;200m"]);
        assert_eq!(expand("%?%p1%t%?%p2%ta%eb%;%ec%;", &[0, 1]).unwrap(), "c");
    }
}
