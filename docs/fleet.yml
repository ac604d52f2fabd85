# Gates collectors on every host, against that host's own interpreter and live
# files, and adopts each only where it passed. adoption.md lists the variables.
#
#   ansible-playbook -i hosts fleet.yml --become \
#     -e gate_project=$PWD/smart -e gate_dest=/usr/local/bin/collector.py
- name: Gate collectors, and adopt each where it passed
  hosts: all
  gather_facts: false
  # A play's variables outrank the inventory's, so these have names of their own.
  vars:
    local_gate: "{{ gate_local | default('gate') }}"
    binary: "{{ gate_binary | default(lookup('pipe', 'command -v ' ~ local_gate | quote, errors='ignore')) }}"
    verdicts: "{{ gate_verdicts | default(lookup('env', 'PWD') ~ '/verdicts') }}"
    home: "{{ gate_home | default('/var/lib/gate') }}"
    gate: "{{ home }}/gate"
    collectors: "{{ gate_collectors | default([{'project': gate_project | default(''), 'dest': gate_dest | default('')}]) }}"
    adopt_flags: >-
      {{ (['--strict'] if gate_strict | default(true) | bool else [])
         + (['--force'] if gate_force | default(false) | bool else [])
         + (['--dry-run'] if gate_dry_run | default(false) | bool else [])
         + (['--with-modules'] if gate_with_modules | default(false) | bool else []) }}
    # These are for the collector of a task's loop.
    label: "{{ collector.name | default(collector.dest | default('') | basename) }}"
    suffix: "{{ '.' ~ label if gate_collectors is defined else '' }}"
    project: "{{ home }}/work/project{{ suffix }}"
    verdict: "{{ home }}/work/verdict{{ suffix }}.json"
    subject: "{{ collector.subject | default(gate_subject | default('collector.py')) }}"

  tasks:
    - name: Check the settings
      ansible.builtin.assert:
        quiet: true
        that:
          - collectors is not string and collectors is not mapping and collectors | length > 0
          - collectors | map(attribute='project', default='') | reject('abs') | list == []
          - collectors | map(attribute='dest', default='') | reject('abs') | list == []
          - home is abs and verdicts is abs
          - binary | default('', true) | length > 0
          - not ansible_check_mode
        fail_msg: >-
          Set gate_project and gate_dest, or gate_collectors to a list with a project and a dest in each. Give every
          path in full, and put gate on PATH or set gate_local. In place of --check, use -e gate_dry_run=true.

    - name: Name this host's verdicts
      ansible.builtin.set_fact:
        verdict_names: "{{ (verdict_names if position else []) + [inventory_hostname ~ suffix ~ '.json'] }}"
      loop: "{{ collectors }}"
      loop_control: &each
        loop_var: collector
        index_var: position
        label: "{{ label }}"

    - name: Check the names
      ansible.builtin.assert:
        quiet: true
        that:
          - verdict_names | unique | length == verdict_names | length
          - verdict_names | select('search', '/') | list == []
        fail_msg: Give each collector whose dest has the same file name as another's a name of its own, with no slash.

    - name: Forget the last verdicts, so that none can stand in for a host that is down
      ansible.builtin.file:
        path: "{{ verdicts }}/{{ item }}"
        state: absent
      loop: "{{ verdict_names }}"
      delegate_to: localhost
      become: false
      changed_when: false

    - name: Clear what the last run left
      ansible.builtin.file:
        path: "{{ home }}/work"
        state: absent
      changed_when: false

    - name: Copy each collector, with its plan and samples
      ansible.builtin.copy:
        src: "{{ collector.project }}/"
        dest: "{{ project }}/"
        mode: preserve
      loop: "{{ collectors }}"
      loop_control: *each
      changed_when: false

    - name: Copy the gate
      ansible.builtin.copy:
        src: "{{ binary }}"
        dest: "{{ gate }}"
        mode: "0755"

    - name: Gate each collector
      ansible.builtin.command:
        argv: "{{ [gate, 'run', subject, '--json', verdict] + collector.args | default(gate_args | default([])) }}"
        chdir: "{{ project }}"
      loop: "{{ collectors }}"
      loop_control: *each
      register: gated
      changed_when: false
      failed_when: false # its verdict is wanted, whatever it is

    - name: Fetch the verdicts
      ansible.builtin.fetch:
        src: "{{ verdict }}"
        dest: "{{ verdicts }}/{{ verdict_names[position] }}"
        flat: true
        fail_on_missing: false
      loop: "{{ collectors }}"
      loop_control: *each
      changed_when: false

    - name: Put the verdicts in one table
      ansible.builtin.command:
        argv: "{{ [local_gate, 'report', '--'] + ansible_play_hosts_all | map('extract', hostvars) | map(attribute='verdict_names', default=[]) | flatten }}"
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

    - name: Adopt each that passed
      ansible.builtin.command:
        argv: "{{ [gate, 'adopt', verdict, subject, collector.dest, '--state', home ~ '/state'] + adopt_flags }}"
        chdir: "{{ project }}"
      loop: "{{ collectors }}"
      loop_control: *each
      when: gated.results[position].rc | default(4) == 0
      register: adoption
      changed_when: adoption.stdout_lines | default([]) | select('match', 'adopted:') | list | length > 0
      failed_when: false # one collector stops no other

    - name: Show what was replaced and any stop or warning, and fail for each that was not adopted
      vars:
        last: "{{ gated.results[position] if adoption.results[position] is skipped else adoption.results[position] }}"
      ansible.builtin.debug:
        msg: "{{ last.stdout_lines | default([]) + last.stderr_lines | default([]) or last.msg }}"
      loop: "{{ collectors }}"
      loop_control: *each
      failed_when: last.rc | default(4) != 0
