//! A list of people, as pasted from a mail program, a spreadsheet or a chat.

use crate::error::{Error, Result};
use crate::input;
use crate::page::excerpt;

const MAX_PEOPLE: usize = 200;

#[derive(Debug, PartialEq)]
pub struct Person {
    pub email: String,
    pub name: String,
}

/// Each address once. Anything that may be a mistyped address refuses the whole list, so that no one is lost.
pub fn people(text: &str) -> Result<Vec<Person>> {
    let mut people: Vec<Person> = Vec::new();
    for line in text.split(['\n', '\r']) {
        for person in people_on(line)? {
            match people.iter_mut().find(|known| known.email == person.email) {
                Some(known) if known.name.is_empty() => known.name = person.name,
                Some(_) => {}
                None => people.push(person),
            }
            if people.len() > MAX_PEOPLE {
                return Err(Error::invalid(format!("Invite at most {MAX_PEOPLE} people at a time.")));
            }
        }
    }
    if people.is_empty() { Err(Error::invalid("There is no address in the list.")) } else { Ok(people) }
}

fn people_on(line: &str) -> Result<Vec<Person>> {
    let separates = |letter: char| letter.is_whitespace() || ",;<>()\"“”\u{feff}\u{200b}".contains(letter);
    let (mut people, mut words) = (Vec::new(), Vec::new());
    for word in line.split(separates).filter(|word| !matches!(*word, "" | "-" | "*" | "•" | "and")) {
        if word.contains('@') {
            if !line.contains(&format!("<{word}")) {
                refuse_hosts(&words)?;
            }
            let email = input::email(word.trim_start_matches("mailto:").trim_matches(['\'', '.']))?;
            people.push(Person { email, name: input::optional_name("A name", &words.join(" "))? });
            words.clear();
        } else {
            words.push(word);
        }
    }
    refuse_hosts(&words)?;
    let is_heading = || words.iter().any(|word| ["email", "e-mail"].contains(&word.to_lowercase().as_str()));
    match people.as_mut_slice() {
        _ if words.is_empty() => {}
        [] if is_heading() => {}
        // As in `ana@example.com (Ana Silva)`, or a sheet with the address first.
        [only] if only.name.is_empty() => only.name = input::name("A name", &words.join(" "))?,
        _ => return Err(mistyped(&words.join(" "))),
    }
    Ok(people)
}

fn mistyped(text: &str) -> Error {
    Error::invalid(format!("`{}` is not a mail address.", excerpt(text)))
}

/// A word such as `bo.example.com` is more likely an address that lost its `@` than a name.
fn refuse_hosts(words: &[&str]) -> Result<()> {
    words.iter().find(|word| looks_like_a_host(word)).map_or(Ok(()), |word| Err(mistyped(word)))
}

fn looks_like_a_host(word: &str) -> bool {
    word.rsplit_once('.').is_some_and(|(_, ending)| ending.len() > 1 && ending.chars().all(|c| c.is_ascii_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> String {
        match people(text) {
            Ok(people) => people.iter().map(|person| format!("{}<{}>", person.name, person.email)).collect(),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn lists_are_read_as_people_paste_them() {
        for (text, expected) in [
            ("\u{feff}A@X.example,b@x.example; c@x.example\r\n\r\n", "<a@x.example><b@x.example><c@x.example>"),
            (
                "\"Silva, Ana\" <ana@x.example>, Bo O'Neil <bo@x.example>",
                "Silva Ana<ana@x.example>Bo O'Neil<bo@x.example>",
            ),
            (
                "Name\tEmail\nAna J. Silva\tana@x.example\nbo@x.example\tBo",
                "Ana J. Silva<ana@x.example>Bo<bo@x.example>",
            ),
            ("- mailto:a@x.example and b@x.example.", "<a@x.example><b@x.example>"),
            ("a@x.example\nAna <A@x.example>", "Ana<a@x.example>"),
            ("a@x.example, bo.x.example", "`bo.x.example` is not a mail address."),
            ("Ana <a@x.example>, bo.x.example, c@x.example", "`bo.x.example` is not a mail address."),
            ("ana.silva <a@x.example>", "ana.silva<a@x.example>"),
            ("a@x.example\nBo", "`Bo` is not a mail address."),
            ("a@@x.example", "`a@@x.example` is not a mail address."),
            (" \n", "There is no address in the list."),
        ] {
            assert_eq!(read(text), expected, "{text}");
        }
    }
}
