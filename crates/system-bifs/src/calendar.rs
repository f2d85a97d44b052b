//! Dates and times of day. The C library knows the calendar, and the zone that `TZ` names.

use purlin_term::{Atom, atom};
use purlin_vm::{BifResult, Raise, bif, time};

type Date = (i32, i32, i32);
type Time = (i32, i32, i32);
type DateTime = (Date, Time);

/// Stock converts no earlier year to or from local time.
const FIRST_LOCAL_YEAR: i32 = 1902;
/// Nor one before this to seconds.
const FIRST_YEAR: i32 = 1600;

#[derive(Clone, Copy)]
enum Zone {
    Universal,
    Local,
}

fn empty_fields() -> libc::tm {
    // SAFETY: the struct holds only integers and a pointer that may be null.
    unsafe { std::mem::zeroed() }
}

fn from_seconds(seconds: i64, zone: Zone) -> Option<DateTime> {
    let convert = if let Zone::Local = zone { libc::localtime_r } else { libc::gmtime_r };
    let mut fields = empty_fields();
    // SAFETY: both pointers are to locals, and the node never changes the C library's environment.
    unsafe { convert(&seconds, &mut fields).as_ref() }?;
    let date = (fields.tm_year.checked_add(1900)?, fields.tm_mon + 1, fields.tm_mday);
    Some((date, (fields.tm_hour, fields.tm_min, fields.tm_sec)))
}

fn to_fields(((year, month, day), (hour, minute, second)): DateTime) -> Option<libc::tm> {
    let is_leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    let month_lengths = [31, 28 + i32::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let days = *month_lengths.get(usize::try_from(month).ok()?.checked_sub(1)?)?;
    let is_valid = (1..=days).contains(&day)
        && (0..24).contains(&hour)
        && (0..60).contains(&minute)
        && (0..60).contains(&second);
    let (tm_year, tm_mon) = (year.checked_sub(1900)?, month - 1);
    is_valid.then(|| libc::tm {
        tm_year,
        tm_mon,
        tm_mday: day,
        tm_hour: hour,
        tm_min: minute,
        tm_sec: second,
        ..empty_fields()
    })
}

fn universal_to_seconds(universal: DateTime) -> Option<i64> {
    // SAFETY: the pointer is to a local.
    to_fields(universal).map(|mut fields| unsafe { libc::timegm(&mut fields) })
}

/// The time as the head of a crash dump has it.
pub fn local_time_text() -> String {
    let Ok(((year, month, day), (hour, minute, second))) = now(Zone::Local) else { return String::new() };
    format!("{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
}

fn now(zone: Zone) -> BifResult<'static, DateTime> {
    from_seconds(time::system().div_euclid(time::SECOND as i64), zone).ok_or(Raise::BADARG)
}

#[bif("erlang:localtime/0", reads)]
fn localtime() -> BifResult<'static, DateTime> {
    now(Zone::Local)
}

#[bif("erlang:universaltime/0", reads)]
fn universaltime() -> BifResult<'static, DateTime> {
    now(Zone::Universal)
}

#[bif("erlang:date/0", reads)]
fn date() -> BifResult<'static, Date> {
    Ok(localtime()?.0)
}

#[bif("erlang:time/0", reads)]
fn time_of_day() -> BifResult<'static, Time> {
    Ok(localtime()?.1)
}

#[bif("erlang:posixtime_to_universaltime/1", pure)]
fn posixtime_to_universaltime(seconds: i64) -> BifResult<'static, DateTime> {
    from_seconds(seconds, Zone::Universal).ok_or(Raise::BADARG)
}

#[bif("erlang:universaltime_to_posixtime/1", pure)]
fn universaltime_to_posixtime(universal: DateTime) -> BifResult<'static, i64> {
    universal_to_seconds(universal).filter(|_| universal.0.0 >= FIRST_YEAR).ok_or(Raise::BADARG)
}

#[bif("erlang:universaltime_to_localtime/1", reads)]
fn universaltime_to_localtime(universal: DateTime) -> BifResult<'static, DateTime> {
    let seconds = universal_to_seconds(universal).filter(|_| universal.0.0 >= FIRST_LOCAL_YEAR);
    seconds.and_then(|seconds| from_seconds(seconds, Zone::Local)).ok_or(Raise::BADARG)
}

/// Whether the zone has it in that year. The C library would otherwise assume an hour.
fn has_daylight_saving(fields: libc::tm) -> bool {
    (0..12).any(|month| {
        let mut day = libc::tm { tm_mon: month, tm_mday: 15, tm_isdst: -1, ..fields };
        // SAFETY: the pointer is to a local, and the node never changes the C library's environment.
        unsafe { libc::mktime(&mut day) };
        day.tm_isdst > 0
    })
}

#[bif("erlang:localtime_to_universaltime/2", reads)]
fn localtime_to_universaltime(local: DateTime, is_daylight_saving: Atom) -> BifResult<'static, DateTime> {
    let mut fields = to_fields(local).filter(|_| local.0.0 >= FIRST_LOCAL_YEAR).ok_or(Raise::BADARG)?;
    fields.tm_isdst = match is_daylight_saving {
        atom::TRUE => has_daylight_saving(fields).into(),
        atom::FALSE => 0,
        atom::UNDEFINED => -1,
        _ => return Err(Raise::BADARG),
    };
    // SAFETY: the pointer is to a local, and the node never changes the C library's environment.
    posixtime_to_universaltime(unsafe { libc::mktime(&mut fields) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn seconds_convert_both_ways() {
        for (seconds, universal) in
            [(951_782_400, ((2000, 2, 29), (0, 0, 0))), (-99_999_999_999, ((-1199, 2, 15), (14, 13, 21)))]
        {
            assert_eq!(from_seconds(seconds, Zone::Universal), Some(universal));
            assert_eq!(universal_to_seconds(universal), Some(seconds));
        }
        assert_eq!(universal_to_seconds(((1900, 2, 29), (0, 0, 0))), None);
    }
}
