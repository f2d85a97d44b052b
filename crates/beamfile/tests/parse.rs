use std::io::Write;

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};
use purlin_beamfile::{BeamFile, Error, Kinds, Opcode, Operand, RecordField, Type, chunk};

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

/// The module `m`, whose only function `f/0` has this body.
fn module(body: &[u8]) -> Vec<u8> {
    let header = [1, 0x10, 153, 0x10, 2, 0x12, 0x22, 0x00, 1, 0x20];
    let mut literals = ZlibEncoder::new(words(&[10]), Compression::default());
    literals.write_all(&[&words(&[1, 2])[..], &[131, 106]].concat()).unwrap();
    let chunks = [
        (b"AtU8", [&(-3i32).to_be_bytes()[..], b"\x10m\x10f\x40true"].concat()),
        (b"Code", [&words(&[16, 0, 181, 4, 1])[..], &header, body, &[3]].concat()),
        (b"StrT", Vec::new()),
        (b"ImpT", words(&[1, 1, 2, 0])),
        (b"ExpT", words(&[1, 2, 0, 2])),
        (b"LitT", literals.finish().unwrap()),
        (b"Recs", [&words(&[0, 1, 1])[..], &[5, 0x12, 0x32, 0x17, 0x20, 0x22, 0x71]].concat()),
        (b"Line", [&words(&[0, 0, 1, 1, 0])[..], &[0x71]].concat()),
        (b"Type", [&words(&[4, 1])[..], &[0x20, 0x20], &5i64.to_be_bytes()].concat()),
    ];
    let mut form = b"BEAM".to_vec();
    for (id, data) in chunks {
        form.extend([&id[..], &words(&[data.len() as u32]), &data].concat());
        form.resize(form.len().next_multiple_of(4), 0);
    }
    [&b"FOR1"[..], &words(&[form.len() as u32]), &form].concat()
}

/// `put_tuple2 x0 [-2, 2^64, literal 0, typed x1]`, `return`.
const BODY: &[u8] = &[
    164, 0x03, 0x17, 0x40, 0x19, 0xff, 0xfe, 0xf9, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0x47, 0, 0x57, 0x13, 0, 19,
];

#[test]
fn reads_tables_and_code() {
    let file = BeamFile::parse(&module(BODY)).unwrap();
    assert_eq!(file.atoms, ["", "m", "f", "true"]);
    assert_eq!(file.literals, [[131, 106]]);
    assert_eq!((file.location(0), file.location(1)), (None, Some(("m.erl", 7))));
    assert_eq!(file.types, [Type { kinds: Kinds::INTEGER, min: Some(5), max: None, unit: 1 }]);
    assert_eq!(file.records[0].fields, [RecordField { name: 2, default: Some(Operand::Integer(7)) }]);
    let [function] = &file.functions[..] else { panic!("expected one function") };
    assert_eq!((function.name, function.entry_label, function.labels.clone()), (2, 2, 1..3));
    let code = file.decode(function);
    let opcodes: Vec<_> = code.iter().map(|instruction| instruction.opcode.name()).collect();
    assert_eq!(opcodes, ["label", "line", "func_info", "label", "put_tuple2", "return"]);
    let big = Operand::BigInteger(vec![1, 0, 0, 0, 0, 0, 0, 0, 0]);
    let elements = vec![Operand::Integer(-2), big, Operand::Literal(0), Operand::X(1, Some(0))];
    assert_eq!(code[4].operands, [Operand::X(0, None), Operand::List(elements)]);
}

#[test]
fn reads_gzipped_files() {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(&module(BODY)).unwrap();
    let gzipped = encoder.finish().unwrap();
    assert_eq!(BeamFile::parse(&gzipped).unwrap().md5, BeamFile::parse(&module(BODY)).unwrap().md5);
    assert_eq!(chunk(&gzipped, b"ImpT"), Ok(Some(words(&[1, 1, 2, 0]))));
    assert_eq!(BeamFile::parse(&gzipped[..40]).unwrap_err(), Error::BadCompression);
}

#[test]
fn names_the_fault() {
    let cases: [(&[u8], &str); 7] = [
        (&[103, 0x00], "recompile this module with Erlang/OTP 29"),
        (&[250], "unknown instruction 250"),
        (&[Opcode::Move as u8, 0x92, 0x03], "atom index is out of range"),
        (&[Opcode::Move as u8, 0x03, 0x12], "wrong kind"),
        (&[Opcode::Jump as u8, 0x35], "label is not defined"),
        (&[Opcode::CallOnly as u8, 0x00, 0x15], "call does not match"),
        (&[Opcode::CallExtOnly as u8, 0x10, 0x00], "import has the wrong arity"),
    ];
    for (body, cause) in cases {
        let message = BeamFile::parse(&module(body)).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn refuses_every_truncation() {
    let bytes = module(BODY);
    assert!((0..bytes.len()).all(|length| BeamFile::parse(&bytes[..length]).is_err()));
}

#[test]
fn corrupt_files_are_refused_or_decode() {
    let mut seed = 1u64;
    let mut random = || {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize
    };
    let original = module(BODY);
    for _ in 0..50_000 {
        let mut bytes = original.clone();
        for _ in 0..=random() % 3 {
            bytes[random() % original.len()] = random() as u8;
        }
        if let Ok(file) = BeamFile::parse(&bytes) {
            assert!(file.functions.iter().all(|function| file.decode(function).len() >= 2));
        }
    }
}
