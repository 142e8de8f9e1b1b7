//! Programs written against each release, which must go on compiling.

mod api_0_1_0;
mod api_0_2_0;
