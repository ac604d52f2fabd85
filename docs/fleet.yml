# Gates a collector on every host, against that host's own interpreter and live
# files, and adopts it only where it passed. adoption.md lists the variables.
#
#   ansible-playbook -i hosts fleet.yml --become \
#     -e gate_project=$PWD/smart -e gate_dest=/usr/local/bin/collector.py
- name: Gate a collector, and adopt it where it passed
  hosts: all
  gather_facts: false
  # A play's variables outrank the inventory's, so these have names of their own.
  vars:
    local_gate: "{{ gate_local | default('gate') }}"
    binary: "{{ gate_binary | default(lookup('pipe', 'command -v ' ~ local_gate | quote, errors='ignore')) }}"
    verdicts: "{{ gate_verdicts | default(lookup('env', 'PWD') ~ '/verdicts') }}"
    home: "{{ gate_home | default('/var/lib/gate') }}"
    gate: "{{ home }}/gate"
    project: "{{ home }}/work/project"
    verdict: "{{ home }}/work/verdict.json"
    subject: "{{ gate_subject | default('collector.py') }}"
    dry_run: "{{ gate_dry_run | default(false) | bool }}"
    adopt_flags: "{{ (['--strict'] if gate_strict | default(true) | bool else []) + (['--dry-run'] if dry_run | bool else []) }}"

  tasks:
    - name: Check the settings
      ansible.builtin.assert:
        quiet: true
        that:
          - gate_project is defined and gate_project is abs
          - gate_dest is defined and gate_dest is abs
          - home is abs and verdicts is abs
          - binary | default('', true) | length > 0
          - not ansible_check_mode
        fail_msg: >-
          Set gate_project and gate_dest, give every path in full, and put gate on PATH or set
          gate_local. In place of --check, use -e gate_dry_run=true.

    - name: Forget the last verdict, so that it cannot stand in for a host that is down
      ansible.builtin.file:
        path: "{{ verdicts }}/{{ inventory_hostname }}.json"
        state: absent
      delegate_to: localhost
      become: false
      changed_when: false

    - name: Clear what the last run left
      ansible.builtin.file:
        path: "{{ home }}/work"
        state: absent
      changed_when: false

    - name: Copy the collector, with its plan and samples
      ansible.builtin.copy:
        src: "{{ gate_project }}/"
        dest: "{{ project }}/"
        mode: preserve
      changed_when: false

    - name: Copy the gate
      ansible.builtin.copy:
        src: "{{ binary }}"
        dest: "{{ gate }}"
        mode: "0755"

    - name: Gate the collector
      ansible.builtin.command:
        argv: "{{ [gate, 'run', subject, '--json', verdict] + gate_args | default([]) }}"
        chdir: "{{ project }}"
      register: gated
      changed_when: false
      failed_when: false # its verdict is wanted, whatever it is

    - name: Fetch the verdict
      ansible.builtin.fetch:
        src: "{{ verdict }}"
        dest: "{{ verdicts }}/{{ inventory_hostname }}.json"
        flat: true
        fail_on_missing: false
      changed_when: false

    - name: Put the verdicts in one table
      ansible.builtin.command:
        argv: "{{ [local_gate, 'report', '--'] + ansible_play_hosts_all | map('regex_replace', '$', '.json') | list }}"
        chdir: "{{ verdicts }}"
      register: table
      delegate_to: localhost
      become: false
      run_once: true
      changed_when: false
      failed_when: false

    - name: Show the table
      ansible.builtin.debug:
        msg: "{{ table.stdout_lines | default([]) + table.stderr_lines | default([]) }}"
      run_once: true

    - name: Stop where it did not pass
      ansible.builtin.fail:
        msg: "{{ gated.stdout_lines | default([]) + gated.stderr_lines | default([]) or gated.msg }}"
      when: gated.rc | default(4) != 0

    - name: Adopt it
      ansible.builtin.command:
        argv: "{{ [gate, 'adopt', verdict, subject, gate_dest, '--state', home ~ '/state'] + adopt_flags }}"
        chdir: "{{ project }}"
      register: adoption
      changed_when: adoption.stdout_lines | select('match', 'adopted:') | list | length > 0

    - name: Show what was replaced, and any warning
      ansible.builtin.debug:
        msg: "{{ adoption.stdout_lines + adoption.stderr_lines }}"
