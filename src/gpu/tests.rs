use std::sync::Arc;

use super::*;
use crate::error::{Error, Result};

const DOUBLING: &str = "
    @group(0) @binding(0) var<storage, read_write> values: array<u32>;

    @compute @workgroup_size(3)
    fn double(@builtin(local_invocation_index) index: u32) {
        values[index] *= 2u;
    }";

fn session() -> Session {
    Session::open(Choice::of(None).unwrap()).unwrap()
}

fn doubled(session: &Session, values: [u32; 3]) -> Result<Vec<u32>> {
    let buffer = session.create_buffer("values", 12, wgpu::BufferUsages::STORAGE)?;
    session.write(&buffer, 0, &values)?;
    let pipeline = session.pipeline("double", DOUBLING.into())?;
    let group = session.bind(&pipeline, |_| buffer.as_entire_buffer_binding())?;
    session.submit(|encoder| {
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&pipeline.pipeline);
        pass.set_bind_group(0, &group, &[]);
        pass.dispatch_workgroups(1, 1, 1);
    })?;
    session.read(&[(&buffer, 0..12)])
}

#[test]
fn sessions_share_a_device_and_its_shaders() {
    let sessions = [session(), session()];
    assert!(sessions[0].device() == sessions[1].device());
    let [first, second] = sessions.each_ref().map(|session| session.pipeline("double", DOUBLING.into()).unwrap());
    assert!(Arc::ptr_eq(&first, &second));
    assert_eq!(doubled(&sessions[1], [1, 2, 3]).unwrap(), [2, 4, 6]);
}

#[test]
fn a_failure_ends_its_own_session_and_no_other() {
    let failures: [fn(&Session) -> Result<()>; 2] = [
        |session| session.create_buffer("huge", 1 << 60, wgpu::BufferUsages::STORAGE).map(drop),
        |session| session.pipeline("absent", DOUBLING.into()).map(drop),
    ];
    for fail in failures {
        let failing = session();
        let bystander = session();
        assert!(matches!(fail(&failing), Err(Error::Device(_))) && doubled(&failing, [0; 3]).is_err());
        for other in [bystander, session()] {
            assert!(other.device() == failing.device());
            assert_eq!(doubled(&other, [4, 5, 6]).unwrap(), [8, 10, 12]);
        }
    }
}
