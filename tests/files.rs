//! Every format gives back what it was given, and a damaged or unusual file is never misread.

use std::ops::ControlFlow;
use std::path::Path;

use grainpack::{Config, Error, Friction, Law, Model, Packing, ReadOptions, Record, Space, jam, load, save};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const READABLE: [&str; 9] = ["mat", "csv", "tsv", "txt", "data", "dump", "xyz", "npz", "gsd"];

fn read(path: &Path) -> grainpack::Result<Packing> {
    load(path, &ReadOptions::default()).map(|loaded| loaded.record.packing)
}

prop_compose! {
    fn any_packing()(
        sides in vec(3.0..40.0f64, 2..=3),
        walls in any::<[bool; 3]>(),
        grains in vec(([0.0..0.999, 0.0..0.999, 0.0..0.999f64], 0.01..1.0f64), 1..30),
        unit in prop::sample::select(vec![1.0, 1e-9, 3e17]),
        law in prop::sample::select(vec![Law::Hooke, Law::Hertz, Law::Harmonic]),
        stiffness in 1e-6..1e12,
        friction in prop::option::of((0.01..10.0, 0.0..1e3)),
    ) -> Packing {
        let sides: Vec<f64> = sides.iter().map(|side| side * unit).collect();
        let walled = (0..sides.len()).filter(|&axis| walls[axis]);
        let space = walled.fold(Space::periodic(&sides).unwrap(), |space, axis| space.with_walls(axis).unwrap());
        let place = |shares: [f64; 3]| std::array::from_fn(|axis| sides.get(axis).map_or(0.0, |side| side * shares[axis]));
        let (positions, radii): (Vec<[f64; 3]>, Vec<f64>) =
            grains.iter().map(|&(shares, radius)| (place(shares), radius * unit)).unzip();
        let mut model = Model::new(law, stiffness);
        model.friction = friction.map(|(coefficient, stiffness)| Friction::new(coefficient, stiffness));
        Packing::new(space, &positions, &radii, model).unwrap()
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_format_keeps_every_bit(packing in any_packing()) {
        let folder = tempfile::tempdir().unwrap();
        for extension in READABLE {
            let path = folder.path().join("packing").with_extension(extension);
            save(&path, &packing.clone().into()).unwrap();
            // The content alone must tell the format.
            let nameless = folder.path().join("packing");
            std::fs::rename(path, &nameless).unwrap();
            let found = read(&nameless).unwrap();
            prop_assert_eq!(found.space(), packing.space(), "{}", extension);
            prop_assert_eq!((found.positions(), found.radii()), (packing.positions(), packing.radii()), "{}", extension);
            prop_assert!(extension == "dump" || found.model() == packing.model(), "{}", extension);
        }
    }
}

fn frictional_sample() -> Record {
    let mut config = Config::default();
    (config.n, config.friction, config.mindlin, config.pressure) = (Some(12), 0.5, Some(true), Some(0.01));
    jam(&config, |_| ControlFlow::Continue(())).unwrap().record
}

#[test]
fn mat_keeps_the_whole_record_and_npz_the_springs() {
    let (folder, record) = (tempfile::tempdir().unwrap(), frictional_sample());
    let [mat, npz] = ["a.mat", "a.npz"].map(|name| folder.path().join(name));
    assert!(save(&mat, &record).unwrap().is_empty() && save(&npz, &record).unwrap().is_empty());
    assert_eq!(load(&mat, &ReadOptions::default()).unwrap().record, record);
    assert_eq!(read(&npz).unwrap(), record.packing);
}

#[test]
fn no_truncation_passes_where_the_format_states_a_length() {
    let (folder, record) = (tempfile::tempdir().unwrap(), frictional_sample());
    for extension in READABLE {
        let path = folder.path().join("cut").with_extension(extension);
        save(&path, &record).unwrap();
        let file = std::fs::File::options().write(true).open(&path).unwrap();
        for length in (0..file.metadata().unwrap().len()).rev() {
            file.set_len(length).unwrap();
            match read(&path) {
                Err(Error::Input(problem)) => assert!(problem.cause().contains("cut."), "{problem}"),
                Ok(_) if matches!(extension, "csv" | "tsv" | "txt") => {}
                other => panic!("{extension} cut to {length} bytes: {other:?}"),
            }
        }
    }
}

fn read_table(content: impl AsRef<[u8]>, columns: Option<&str>) -> grainpack::Result<Packing> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("table.csv");
    std::fs::write(&path, content).unwrap();
    let mut options = ReadOptions::default();
    options.sides = Some(vec![2000.0, 10.0]);
    options.columns = columns.map(|names| names.split(',').map(str::to_owned).collect());
    load(&path, &options).map(|loaded| loaded.record.packing)
}

#[test]
fn a_table_as_people_save_it_is_the_clean_table() {
    let clean = read_table("x,y,radius\n1234.5,-2,0.5\n3,0.125,0.75\n", None).unwrap();
    assert_eq!((clean.positions(), clean.radii()), (&[[1234.5, -2.0, 0.0], [3.0, 0.125, 0.0]][..], &[0.5, 0.75][..]));
    let variants = [
        "\u{feff}X;Y;Radius\r\n1234,5;-2;0,5\r\n3;0,125;0,75",
        "sep=;\nx;y;r\n1.234,5;−2;0,5\n;;\n3;1,25E-1;0,75\n\n",
        "Centres x and y of run 3,,\n\n\"Diameter (mm)\",note,y (mm),x (mm),\n1,\"a, b\nc\",-2,\"1,234.5\",\n1.5,,0.125,3,\n",
        "# x y radius\n 1234.5  -2 0.5 # first\n# gap\n\t3 1.25D-1 +0.75\n",
        "x [m]  y [m]  R [m]\r1234.5 -2 0.5\r3 0.125 0.75\r",
        "#\tpos_x\tpos_y\tz\tradius\tdiameter\n1\t1234.5\t-2\t0\t0.5\t1\n2\t3\t0.125\t0\t0.75\t1.5\n",
        "```csv\nx,y,r\nmm,mm,mm\n1234.5,-2,0.5\n3,0.125,0.75\n```\n",
        "Columns: x, y, radius\nRun 3, friction = none\nx,y,r\n1234.5,-2,0.5\n#9,9,9\n3,0.125,0.75\n",
        ",x, y, radius\n0,1234.5, -2, .5\n,x, y, radius\n1,3, .125, .75\n",
        "x,y,radius\n\"1234,5\",-2,\"0,5\"\n3,\"0,125\",\"0,75\"\n",
    ];
    for variant in variants {
        assert_eq!(read_table(variant, None).unwrap(), clean, "{variant}");
    }
    let utf16: Vec<u8> = variants[0].encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(read_table(utf16, None).unwrap(), clean);
    assert_eq!(read_table("a b c d\n7 1 1234.5 -2\n8 1.5 3 0.125\n", Some("id,diameter,x,y")).unwrap(), clean);
}

#[test]
fn a_doubtful_table_is_refused_with_its_line() {
    let refusals = [
        ("1,2,0.5\n3,4,0.5\n", "`columns = x,y,radius`"),
        ("x,y,size\n1,2,0.5\n", "radius or a diameter"),
        ("x,y,radius,diameter\n1,2,0.5,0.5\n", "line 2: the diameter is not twice"),
        ("x (mm),y (mm),r (um)\n1,2,500\n", "different units"),
        ("x,y,X,r\n1,2,3,0.5\n", "mean the same"),
        ("x,y,r\n1,5,2,5,0,5\n", "line 2 has 6 cells"),
        ("x;y;r\n1,234;2;0.5\n", "decimal mark"),
        ("x,y,r\n1,2,0.5\n\n\n3,NaN,0.5\n", "line 5: the centre"),
        ("x,y,r\n1,2,0.5\n3,,0.5\n", "line 3 has no value for y"),
        ("x,y,r\n1,2,0.5\n3,4,-1\n", "line 3: the radius is -1"),
        ("x,y,r\n1,2,0.5\n3,4,0.5\n1,12,0.7\n", "line 2 and line 4 have the same centre"),
        ("x,y,r,note\n1,2,0.5,\"open\n3,4,0.5,\n", "line 2 opens a quote"),
        ("x,y,z,r\n1,2,3,0.5\n1,2,5,0.5\n", "`box = LX,LY,LZ`"),
        ("x,y,r\n1,2,50\n", "too small for a grain"),
        ("x,y,r\n", "no grains"),
        ("x,y,r\n1,2,0.5\n#N/A,#N/A,0.5\n", "line 3: x is"),
        ("x,y,r\nmm,mm,cm\n1,2,0.5\n", "different units"),
    ];
    assert!(read_table("1,2\n3,4,0.5\n", Some("x,y,r")).unwrap_err().to_string().contains("line 1 does not have"));
    for (table, words) in refusals {
        let message = read_table(table, None).unwrap_err().to_string();
        assert!(message.contains(words) && message.contains("table.csv"), "{table}: {message}");
    }
}
