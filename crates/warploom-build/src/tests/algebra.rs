use super::{build, entry, environment};

#[test]
fn a_layout_from_the_algebra_leaves_no_loop_table_or_local_memory() {
    let ptx = build("algebra.rs", "sm_70", &environment()).unwrap().ptx;
    for (kernel, store, stores) in [("blocks", "st.shared.v4", 2), ("odd", "st.shared", 3), ("longest", "st.shared", 3)]
    {
        let count = |text: &str| entry(&ptx, kernel).lines().filter(|line| line.contains(text)).count();
        assert_eq!(["bra", "call", ".local", "div.", "rem."].map(count), [0; 5], "in {kernel}");
        // The only loads from global memory are those of the tile, and so none is from a table.
        assert_eq!([store, "ld.global", "ld.const"].map(count), [stores, stores, 0], "in {kernel}");
    }
}
