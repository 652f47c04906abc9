//! A bitmap of the four-byte pieces in a block's texts, by which a search skips the blocks that cannot hold its words.

use base64::prelude::{BASE64_STANDARD_NO_PAD as BASE64, Engine};

/// A block of ordinary commands sets about a third of them. In base64, a row still fits one page of SQLite.
const BITS: usize = 23_040;
/// More text would set nearly every bit, so such a block gets no sketch and is always read.
pub const MAX_TEXT_CHARS: i64 = 250_000;

/// Pieces beyond ASCII are left out, as the databases fold their letter case differently.
fn bits(text: &str) -> impl Iterator<Item = usize> {
    text.as_bytes().array_windows().filter(|piece: &&[u8; 4]| piece.is_ascii()).map(|piece| {
        let hash = u32::from_le_bytes(piece.map(|byte| byte.to_ascii_lowercase())).wrapping_mul(0x9e37_79b1);
        ((u64::from(hash) * BITS as u64) >> 32) as usize
    })
}

pub fn of(text: &str) -> String {
    let mut sketch = [0u8; BITS / 8];
    for bit in bits(text) {
        sketch[bit / 8] |= 1 << (bit % 8);
    }
    BASE64.encode(sketch)
}

/// False only if the sketched text surely does not hold `wanted`.
pub fn may_hold(sketch: &str, wanted: &str) -> bool {
    let Ok(sketch) = BASE64.decode(sketch) else { return true };
    bits(wanted).all(|bit| sketch.get(bit / 8).is_none_or(|byte| byte & (1 << (bit % 8)) != 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sketch_admits_every_piece_of_its_text_in_any_case_and_little_else() {
        let text = "git push --force Ünïcode && DROP TABLE users";
        let (sketch, starts) = (of(text), text.char_indices().map(|(at, _)| at));
        for (start, end) in starts.clone().flat_map(|start| starts.clone().map(move |end| (start, end.max(start)))) {
            assert!(
                may_hold(&sketch, &text[start..end].to_lowercase())
                    && may_hold(&sketch, &text[start..end].to_uppercase())
            );
        }
        assert!(!may_hold(&sketch, "terraform") && !may_hold(&sketch, "git pull"));
    }
}
