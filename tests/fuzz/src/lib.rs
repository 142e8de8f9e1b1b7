//! Gives bytes to each of grainpack's parsers. Only a panic matters.

use grainpack::internal::{GrainTable, Sweep, is_checkpoint, read_diameters, read_sieve};
use grainpack::{Config, Figure, ReadOptions, TableOptions};

/// Whether the parser accepted the bytes. Its name is that of the file that they are saved as.
pub fn accepts(parser: &str, bytes: &[u8]) -> bool {
    if parser == "checkpoint" {
        // With a fresh checksum, or no change would get past it.
        let content = &bytes[..bytes.len().saturating_sub(4)];
        return is_checkpoint(&[content, &crc32fast::hash(content).to_le_bytes()].concat());
    }
    let folder = tempfile::tempdir().expect("there is a temporary folder");
    let path = folder.path().join(parser);
    std::fs::write(&path, bytes).expect("it has room");
    match parser.split('.').next() {
        // `packing.any` is told by its content alone.
        Some("packing") => grainpack::load(&path, &ReadOptions::default())
            .and_then(|loaded| grainpack::verify(&loaded.record, None))
            .is_ok(),
        Some("config") => Config::from_file(&path).is_ok(),
        Some("sweep") => Sweep::from_file(&path, Default::default()).is_ok(),
        Some("diameters") => read_diameters(&path).is_ok(),
        Some("sieve") => read_sieve(&path, &Default::default()).is_ok(),
        Some("columns") => Figure::of_table(&path, &TableOptions::default()).is_ok(),
        Some("grains") => GrainTable::read(&path).and_then(|table| table.column(table.only_column()?)).is_ok(),
        _ => panic!("there is no parser {parser}"),
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn samples() -> Vec<(String, Vec<u8>)> {
        let stored = |name: &str| Path::new(env!("CARGO_MANIFEST_DIR")).join("../formats/1").join(name);
        let record = grainpack::load(stored("packing.mat"), &ReadOptions::default()).unwrap().record;
        let folder = tempfile::tempdir().unwrap();
        let mut samples = Vec::new();
        for extension in ["mat", "npz", "gsd", "data", "dump", "xyz", "csv", "dump.gz"] {
            let name = format!("packing.{extension}");
            grainpack::save(folder.path().join(&name), &record).unwrap();
            let bytes = std::fs::read(folder.path().join(&name)).unwrap();
            samples.extend([(name, bytes.clone()), ("packing.any".into(), bytes)]);
        }
        let files = [
            ("config.ron", "every_key.ron"),
            ("config.toml", "every_key.toml"),
            ("sweep.toml", "sweep.toml"),
            ("checkpoint", "checkpoints/friction/2D_N24_P0.001_Width5_Seed1_Friction.mat.checkpoint"),
        ];
        samples.extend(files.map(|(parser, name)| (parser.into(), std::fs::read(stored(name)).unwrap())));
        let texts = [
            ("sweep.ron", "(seed: (from: 1, to: 3), law: [hooke, hertz])"),
            ("diameters.csv", "id;Diameter [mm]\n1;0,5\n2;0,7\n"),
            ("sieve.csv", "Sieve;Size;Retained\n;mm;g\n#10;2;0\n#20;0,85;31,5\n#40;0,425;60\nPan;;4\nTotal;;95,5\n"),
            (
                "packing.data",
                "2 0.5 0 0 4 4\n1 1 0 0 0.5 0 0 0\n2 1 0 0 0.6 0 0 0\n3 0.6 0 0 4 4\n1 1 0 0 0.5 0 0 0\n2 1 0 0 0.6 0 0 0\n3 3 0 0 0.6 0 0 0\n",
            ),
            ("packing.dat", "2\n2\n1.0\n4 0\n0 4\n1 1\n2 1\n"),
            ("packing.csv", "# Lx=4 Ly=4\nframe,id,x,y,r,mass\n0,1,1,1,0.5,2\n0,2,2,1,0.6,3\n1,1,1,1,0.5,2\n"),
            ("grains.csv", "id;heat\n2;0,5\n1;\n3;7\n"),
            ("columns.csv", "step,pressure,force_residual,torque_residual\n0,1,0.5,0\n100,0.1,1e-3,0\n"),
        ];
        samples.extend(texts.map(|(parser, text)| (parser.into(), text.into())));
        samples
    }

    #[test]
    fn each_parser_accepts_its_sample_and_survives_damage_to_it() {
        for (parser, sample) in samples() {
            assert!(accepts(&parser, &sample), "{parser}");
            if let Some(corpus) = std::env::var_os("SAVE_SAMPLES_IN") {
                let folder = Path::new(&corpus).join(&parser);
                std::fs::create_dir_all(&folder).unwrap();
                std::fs::write(folder.join(crc32fast::hash(&sample).to_string()), &sample).unwrap();
            }
            for round in 0..200u32 {
                let [low, high, value, _] = crc32fast::hash(&round.to_le_bytes()).to_le_bytes();
                let mut damaged = sample.clone();
                damaged[usize::from(u16::from_le_bytes([low, high])) % sample.len()] = value;
                accepts(&parser, &damaged);
            }
        }
    }
}
