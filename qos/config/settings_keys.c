/* The names of opensm.conf's keys, apart from the qos_* tables. */
#include "reader.h"

#include <fnmatch.h>

// clang-format off
/* OpenSM 3.3.23's and the later max_rate_enum, sorted: the switches, then the rest. */
static const char *const switches[] = {
    "accum_log_file", "allow_both_pkeys", "avoid_throttled_links", "babbling_port_policy",
    "congestion_control", "connect_roots", "consolidate_ipv6_snm_req", "daemon",
    "disable_multicast", "do_mesh_analysis", "drop_event_subscriptions", "enable_quirks",
    "exit_on_fatal", "force_heavy_sweep", "force_log_flush", "fsync_high_avail_files",
    "guid_routing_order_no_scatter", "honor_guid2lid_file", "ignore_other_sm",
    "ipoib_mcgroup_creation_validation", "keep_pkey_indexes", "lmc_esp0", "m_key_lookup",
    "mcgroup_join_validation", "no_clients_rereg", "no_partition_enforcement",
    "nue_include_switches", "perfmgr", "perfmgr_ignore_cas", "perfmgr_log_errors",
    "perfmgr_query_cpi", "perfmgr_redir", "perfmgr_rm_nodes", "perfmgr_xmit_wait_log",
    "port_profile_switch_nodes", "port_shifting", "qos", "quasi_ftree_indexing", "reassign_lids",
    "sa_db_dump", "single_thread", "sm_inactive", "suppress_sl2vl_mad_status_errors",
    "sweep_on_trap", "use_mfttop", "use_optimized_slvl", "use_original_extended_sa_rates_only",
    "use_ucast_cache",
};

static const char *const others[] = {
    "cc_ca_cong_setting_ccti_increase", "cc_ca_cong_setting_ccti_min",
    "cc_ca_cong_setting_ccti_timer", "cc_ca_cong_setting_control_map",
    "cc_ca_cong_setting_port_control", "cc_ca_cong_setting_trigger_threshold", "cc_cct", "cc_key",
    "cc_max_outstanding_mads", "cc_sw_cong_setting_control_map", "cc_sw_cong_setting_credit_mask",
    "cc_sw_cong_setting_credit_starvation_return_delay",
    "cc_sw_cong_setting_credit_starvation_threshold", "cc_sw_cong_setting_marking_rate",
    "cc_sw_cong_setting_packet_size", "cc_sw_cong_setting_threshold",
    "cc_sw_cong_setting_victim_mask", "cn_guid_file", "console", "console_port", "dimn_ports_file",
    "dump_files_dir", "event_db_dump_file", "event_plugin_name", "event_plugin_options", "fdr10",
    "force_link_speed", "force_link_speed_ext", "force_link_width", "guid",
    "guid_routing_order_file", "head_of_queue_lifetime", "hop_weights_file", "ids_guid_file",
    "io_guid_file", "lash_start_vl", "leaf_head_of_queue_lifetime", "leaf_vl_stall_count",
    "lfts_file", "lid_matrix_dump_file", "lmc", "local_phy_errors_threshold", "log_file",
    "log_flags", "log_max_size", "log_prefix", "long_transaction_timeout", "m_key",
    "m_key_lease_period", "m_key_protection_level", "max_msg_fifo_timeout", "max_op_vls",
    "max_rate_enum", "max_reverse_hops", "max_smps_timeout", "max_wire_smps", "max_wire_smps2",
    "node_name_map_name", "nue_max_num_vls", "overrun_errors_threshold", "packet_life_time",
    "part_enforce", "partition_config_file", "per_module_logging_file",
    "perfmgr_max_outstanding_queries", "perfmgr_sweep_time_s", "perfmgr_xmit_wait_threshold",
    "polling_retry_number", "port_prof_ignore_file", "port_search_ordering_file",
    "prefix_routes_file", "qos_policy_file", "root_guid_file", "routing_engine", "sa_db_file",
    "sa_key", "scatter_ports", "sm_assigned_guid", "sm_key", "sm_priority", "sm_sl",
    "sminfo_polling_timeout", "subnet_prefix", "subnet_timeout", "sweep_interval", "torus_config",
    "transaction_retries", "transaction_timeout", "vl_stall_count",
};

/* Those of NVIDIA's that ibqos follows, sorted. */
static const char *const followed[] = {
    "adv_routing_engine", "ar_mode", "ar_sl_mask", "enhanced_qos_policy_file", "max_op_vls_ca",
    "max_op_vls_rtr", "max_op_vls_sw",
};

/* Families of keys that NVIDIA's OpenSM adds. The list is not complete. */
static const char *const nvidia_globs[] = {
    "qos_sw2sw_*", "max_op_vls_*", "enhanced_qos_*", "ar_*", "adv_routing_*", "adaptive_timeout_*",
    "hbf_*", "pfrn_*", "shield_*", "sharp_*", "virt_*", "dfp_*", "dfp2_*", "kdor_*", "dor_hyper_*",
    "pqft_*", "rch_*", "hm_*", "aguid_*", "mlnx_*", "rtr_*", "sa_etm_*", "sa_enhanced_*",
    "sa_rate_*", "sa_check_*", "sa_pr_*", "m_key_per_port", "key_mgr_*", "*_key_enable",
    "*_key_lease_period", "*_key_protect_bit", "*_key_ci_protect_bits", "max_wire_smps_per_device",
    "max_cas_on_spine", "max_seq_redisc", "max_topologies_per_sw", "max_alt_dr_path_retries",
    "mc_primary_root_guid", "mc_secondary_root_guid", "mc_mtu_*", "mc_rate_*", "mcast_*",
    "override_create_mcg_sl", "routing_threads_num", "routing_flags", "routing_chains_file",
    "max_threads_per_core", "offsweep_balancing_*", "smp_threads", "gmp_threads",
    "smp_trap_threads", "gmp_traps_threads_num", "pgrp_policy_file", "topo_policy_file",
    "topo_config_*", "held_back_sw_file", "guid_routing_order_*", "device_configuration_file",
    "service_name2key_map_file", "congestion_control_policy_file", "fabric_mode_profile",
    "fast_recovery_*", "issu_*", "tenants_policy_file", "allow_sm_port_reset", "allowed_sm_*",
    "support_mepi_speeds", "mepi_*", "force_heavy_sweep_window", "force_link_speed_ext2",
    "sweep_every_hup_signal", "scatter_ports_*", "validate_smps", "disable_sa",
    "drop_subscr_on_report_fail", "use_scatter_for_switch_lid", "use_attr_mod_*", "enable_ar_*",
    "enable_inc_mc_routing", "enable_lst_file_dump", "enable_subnet_lst", "enable_vl_packing",
    "enable_performance_logging", "enable_queries_*", "dump_ar", "dump_smdb",
    "activity_report_subjects", "verbose_bypass_policy_file", "respond_unknown_lid_traps",
    "ib_port_*", "sm_assign_guid_func", "consolidate_ipv4_mask", "ignore_other_sm_*",
    "improved_lmc_path_distribution", "calculate_missing_routes", "syslog_log_flags",
    "log_max_files", "log_num_backlogs", "osm_stats_*", "additional_*", "default_mcg_*",
    "cc_max_outstanding_mads_*", "client_rereg_mode", "reserved_lids_file", "vs_*", "n2n_*",
    "sm_db_*", "sa_db_dump_file", "lids_per_rtr", "qos_config_vl_*", "max_neighbor_mtu",
    "suppress_mc_*", "mc_roots_file", "*find_roots_*", "ftree_ca_*", "updn_lid_*",
    "multicast_optimization", "load_inform_info_*", "master_sm_*", "enable_sm_port_*",
    "max_msg_fifo_len", "drop_unreachable_*", "max_sa_reports_*", "use_optimized_port_mask_slvl",
    "plugin_*", "enable_crashd", "ppcc_*", "rereg_on_*", "auto_join_*", "port_*_change_action",
    "support_mlnx_*", "enable_virt_*", "osm_perflog_*", "router_policy_*", "subnet_lst_file",
    "disable_default_gi_*", "standalone", "reports", "cache_ar_*", "get_mft_tables", "prism_*",
    "tenants_*", "reply_lid_*", "fabric_mode_*",
};
// clang-format on

static int against_name(const void *key, const void *item)
{
    return strcmp(key, *(const char *const *)item);
}

static bool is_in(const char *const *names, size_t count, const char *key)
{
    return bsearch(key, names, count, sizeof *names, against_name);
}

enum key_kind settings_key_kind(const char *key)
{
    if (is_in(switches, COUNT_OF(switches), key))
        return KEY_SWITCH;
    if (is_in(others, COUNT_OF(others), key) || is_in(followed, COUNT_OF(followed), key))
        return KEY_VALUE;
    return KEY_UNKNOWN;
}

bool settings_key_is_nvidia(const char *key)
{
    if (is_in(switches, COUNT_OF(switches), key) || is_in(others, COUNT_OF(others), key))
        return false;
    for (size_t i = 0; i < COUNT_OF(nvidia_globs); i++)
        if (!fnmatch(nvidia_globs[i], key, 0))
            return true;
    return false;
}

void settings_offer_keys(struct suggestion *suggestion, bool nvidias_alone)
{
    for (size_t i = 0; i < COUNT_OF(followed); i++)
        suggestion_offer(suggestion, followed[i]);
    if (nvidias_alone)
        return;
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        suggestion_offer(suggestion, switches[i]);
    for (size_t i = 0; i < COUNT_OF(others); i++)
        suggestion_offer(suggestion, others[i]);
}
